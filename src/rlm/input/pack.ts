import { closeSync, openSync, writeFileSync } from "node:fs";

const BUFFER_BYTES = 512 * 1024;

/** A file that is written from start to end, in few system calls. */
export class Pack {
  readonly #descriptor: number;
  readonly #buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  #waiting = 0;
  size = 0;

  constructor(path: string) {
    this.#descriptor = openSync(path, "w", 0o600);
  }

  /** Returns where the bytes begin. */
  append(bytes: Buffer): number {
    for (let copied = 0; copied < bytes.length; ) {
      if (this.#waiting === BUFFER_BYTES) this.#flush();
      const count = bytes.copy(this.#buffer, this.#waiting, copied);
      this.#waiting += count;
      copied += count;
    }
    this.size += bytes.length;
    return this.size - bytes.length;
  }

  close(): void {
    try {
      this.#flush();
    } finally {
      closeSync(this.#descriptor);
    }
  }

  #flush(): void {
    writeFileSync(this.#descriptor, this.#buffer.subarray(0, this.#waiting));
    this.#waiting = 0;
  }
}
