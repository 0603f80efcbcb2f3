import type { Database } from "./tables.ts";

const PIECE_BYTES = 4 * 2 ** 20;

/** A fleet's copy of the message parts that are too large for the log, for whichever replica runs the task. */
export class SharedParts {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async put(task_id: string, file: string, bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      const row = { task_id, file, start, bytes: bytes.subarray(start, start + PIECE_BYTES) };
      await this.#db.insertInto("task_parts").values(row).execute();
    }
  }

  async *read(taskId: string, file: string): AsyncGenerator<Uint8Array> {
    const pieces = this.#db
      .selectFrom("task_parts")
      .select("bytes")
      .where("task_id", "=", taskId)
      .where("file", "=", file);
    for (let start = 0; ; start += PIECE_BYTES) {
      const piece = await pieces.where("start", "=", start).executeTakeFirst();
      if (!piece) return;
      yield piece.bytes;
    }
  }

  async remove(taskId: string): Promise<void> {
    await this.#db.deleteFrom("task_parts").where("task_id", "=", taskId).execute();
  }
}
