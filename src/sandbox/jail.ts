import type { Rule } from "./bounds.ts";
import type { SpawnOptions } from "./sandbox.ts";

/** One operating system's way of holding a process to a set of rules. */
export interface Jail {
  name: string;
  /** What to try when it is installed but does not work. */
  fix: string;
  /** A private folder that the jail gives every process, if it can. */
  temporaryFolder?: string;
  /** Whether the kernel ends the jailed processes when the worker dies. */
  endsWithWorker: boolean;
  /** The arguments that go before a program's own. */
  prefix(rules: readonly Rule[], options: SpawnOptions): string[];
}

/** Where bubblewrap shows the scratch space's `tmp`, whose own path would be too long for a Unix socket. */
export const JAIL_TMPDIR = "/run/tmp";
