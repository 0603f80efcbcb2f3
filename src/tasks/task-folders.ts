import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { mkdir, open, readdir, realpath, rename, stat, writeFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { promisify } from "node:util";
import { isWithin } from "../base/contained-path.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { SharedParts } from "../store/shared-parts.ts";
import type { StoredMessage, WireMessage, WirePart } from "./events.ts";
import { fromWirePart } from "./parts.ts";
import type { TaskPart } from "./skill.ts";

const LARGEST_LOGGED_PART = 2 ** 20;
const TIME_TO_ACCEPT_MS = 3_600_000;

export function isLarge(part: WirePart): boolean {
  return (part.text ?? part.raw ?? "").length > LARGEST_LOGGED_PART;
}

/** Each unfinished task's own folder, which also holds the parts of its messages that are too large for the log. */
export class TaskFolders {
  readonly #root: string;
  readonly #log: Log;
  readonly #shared: SharedParts | undefined;

  constructor(dataDir: string, log: Log, shared: SharedParts | undefined) {
    this.#shared = shared;
    this.#root = join(dataDir, "tasks");
    this.#log = log;
  }

  /** The task whose folder holds this real path, if any. */
  taskAt(path: string): string | undefined {
    const root = existsSync(this.#root) ? realpathSync(this.#root) : this.#root;
    return isWithin(root, path) ? relative(root, path).split(sep)[0] : undefined;
  }

  /** Gives its real path, which is what the sandbox and the file tools go by. */
  async make(taskId: string): Promise<string> {
    const folder = join(this.#root, taskId);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return realpath(folder);
  }

  async remove(taskId: string): Promise<void> {
    const folder = join(this.#root, taskId);
    if (!existsSync(folder)) return;
    // For a checkout, Node's own rm fills the event loop and the thread pool, and every other task waits.
    const { execFile } = await import("node:child_process");
    await promisify(execFile)("rm", ["-rf", "--", folder]).catch((error: unknown) =>
      this.#log.warn({ task: taskId }, `Can't remove the task's folder: ${messageOf(error)}`),
    );
  }

  /** For a task that has ended. */
  async removeEverywhere(taskId: string): Promise<void> {
    // What is missed here goes when the task is pruned.
    await Promise.all([this.remove(taskId), this.#shared?.remove(taskId).catch(() => undefined)]);
  }

  /** Brings here the large parts that another replica was sent. */
  async fetchParts(taskId: string, messages: StoredMessage[]): Promise<void> {
    for (const { file } of messages.flatMap(({ onDisk = {} }) => Object.values(onDisk))) {
      const path = join(this.#root, taskId, file);
      if (!this.#shared || existsSync(path)) continue;
      await this.make(taskId);
      await writeFile(`${path}.part`, this.#shared.read(taskId, file), { flush: true });
      await rename(`${path}.part`, path);
    }
  }

  /** Removes the folders that a crash left behind. `isOver` gives undefined for a task that is not in the log. */
  async tidy(now: number, isOver: (taskId: string) => Promise<boolean | undefined>): Promise<void> {
    for (const taskId of await readdir(this.#root).catch(() => [])) {
      const changed = await stat(join(this.#root, taskId)).then(
        ({ mtimeMs }) => mtimeMs,
        () => now,
      );
      if ((await isOver(taskId)) ?? now - changed > TIME_TO_ACCEPT_MS) await this.remove(taskId);
    }
  }

  /** Moves the message's large parts to disk, but for the one at `keep`. They are synced before the log names them. */
  async store(taskId: string, message: WireMessage, keep = -1): Promise<StoredMessage> {
    const stored: Required<StoredMessage> = { message: { ...message, parts: [...message.parts] }, onDisk: {} };
    const folder = await this.make(taskId);
    for (const [index, part] of message.parts.entries()) {
      if (index === keep || !isLarge(part)) continue;
      const { text, raw = "", ...labels } = part;
      const bytes = text === undefined ? Buffer.from(raw, "base64") : Buffer.from(text);
      const file = `part-${randomUUID()}`;
      await writeFile(join(folder, file), bytes, { flush: true });
      await this.#shared?.put(taskId, file, bytes);
      stored.onDisk[index] = { file, isText: text !== undefined };
      stored.message.parts[index] = {
        ...labels,
        text: `[${bytes.length} bytes, given to the task and not kept in its history]`,
      };
    }
    for (const path of [folder, this.#root]) {
      const directory = await open(path);
      await directory.sync().finally(() => directory.close());
    }
    return stored;
  }

  partsOf(taskId: string, { message, onDisk }: StoredMessage, skip = -1): TaskPart[] {
    return message.parts.flatMap((part, index): TaskPart[] => {
      if (index === skip) return [];
      const { file, isText } = onDisk?.[index] ?? {};
      return [
        file
          ? { path: join(this.#root, taskId, file), isText, filename: part.filename, mediaType: part.mediaType }
          : fromWirePart(part),
      ];
    });
  }

  /** The message's plain text. A text part with a file name is a file. */
  textOf(taskId: string, { message, onDisk }: StoredMessage, skip = -1): string {
    const texts = message.parts.flatMap(({ text, filename }, index) => {
      const large = onDisk?.[index];
      if (index === skip || text === undefined || filename || large?.isText === false) return [];
      return large ? readFileSync(join(this.#root, taskId, large.file), "utf8") : text;
    });
    return texts.join("\n");
  }
}
