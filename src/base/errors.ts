/** The request, the settings or the usage is at fault. A task that throws it is REJECTED, and the CLI exits with 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** Why a task's signal fires when the worker is stopping: the task will resume later, so keep what it has on disk. */
export class Interrupted extends Error {
  override name = "Interrupted";
}

/** The worker can't do this now. The same request may succeed later. */
export class Unavailable extends Error {
  override name = "Unavailable";
  readonly reason: "QUEUE_FULL" | "STORE_UNAVAILABLE" | "SHUTTING_DOWN" | "OWNER_UNRESPONSIVE";

  constructor(reason: Unavailable["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
