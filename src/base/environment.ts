/** Environment variables, always passed in and never read from `process` below the entry layer. */
export type Environment = Readonly<Record<string, string | undefined>>;
