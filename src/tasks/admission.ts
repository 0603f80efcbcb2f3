import { Unavailable } from "../base/errors.ts";

/** Unfinished tasks are held in memory, so their messages' total size is bounded as well as their number. */
const MOST_OPEN_CHARACTERS = 512 * 2 ** 20;

/**
 * Bounds the unfinished tasks. Each caller has its own allowance for model tasks and another for quick ones, so
 * neither a busy neighbour nor a backlog of slow work gets a task refused.
 */
export class Admission {
  readonly #limit: number;
  readonly #open = new Map<string, { tasks: number; characters: number }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  check(caller: string, usesModel: boolean): void {
    const open = this.#open.get(keyOf(caller, usesModel));
    if (!open || (open.tasks < this.#limit && open.characters < MOST_OPEN_CHARACTERS)) return;
    const what =
      open.tasks < this.#limit ? "512 MB of unfinished tasks" : `${open.tasks} unfinished tasks (limits.open_tasks)`;
    throw new Unavailable("QUEUE_FULL", `The queue is full: you have ${what}. Send this again when some have ended.`);
  }

  /** Gives the function to call when the task ends. */
  add(caller: string, usesModel: boolean, size: number): () => void {
    const key = keyOf(caller, usesModel);
    const open = this.#open.get(key) ?? { tasks: 0, characters: 0 };
    this.#open.set(key, open);
    open.tasks++;
    open.characters += size;
    return () => {
      open.characters -= size;
      if (--open.tasks === 0) this.#open.delete(key);
    };
  }
}

function keyOf(caller: string, usesModel: boolean): string {
  return `${usesModel} ${caller}`;
}
