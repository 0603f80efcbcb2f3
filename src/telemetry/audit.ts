import { timeOrderedId } from "../base/ids.ts";
import type { SpawnOptions } from "../sandbox/sandbox.ts";
import type { Journal, Journals } from "../store/journals.ts";
import type { TaskFolders } from "../tasks/task-folders.ts";

export interface AuditedCommand {
  at: number;
  /** A line of bash, or a program and its arguments. */
  command: string | readonly string[];
  cwd: string;
  network: boolean;
  /** Absent while it runs, and if it was stopped or the worker died first. */
  exitCode?: number;
}

type Entry = { id: string } & Partial<AuditedCommand>;

/** Each command that the worker ran for a task, kept as long as that task. Who asked for what is the task's own log. */
export class Audit {
  readonly #journals: Journals;
  readonly #folders: TaskFolders;

  constructor(journals: Journals, folders: TaskFolders) {
    this.#journals = journals;
    this.#folders = folders;
  }

  /** Resolves once the command is on record. Gives the function to call when it ends. */
  async starting(
    command: AuditedCommand["command"],
    { cwd, access }: SpawnOptions,
  ): Promise<(exitCode: number) => void> {
    const journal = this.#journalOf(this.#folders.taskAt(cwd) ?? "");
    const id = timeOrderedId();
    await journal.append({ id, at: Date.now(), command, cwd, network: access.network === true });
    return (exitCode) => void journal.append({ id, exitCode }).catch(() => undefined);
  }

  /** With an empty id, the commands that tasks share, such as installs and language servers on a checkout. */
  async commandsOf(taskId: string): Promise<AuditedCommand[]> {
    const commands = new Map<string, AuditedCommand>();
    for (const { id, ...facts } of await this.#journalOf(taskId).read())
      commands.set(id, { ...commands.get(id), ...facts } as AuditedCommand);
    return [...commands.values()];
  }

  #journalOf(taskId: string): Journal<Entry> {
    return this.#journals.open({ caller: "", name: "commands", owner: taskId }, taskId);
  }
}
