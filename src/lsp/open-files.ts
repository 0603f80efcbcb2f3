import { basename, extname } from "node:path";
import type { Connection } from "./connection.ts";
import type { ServerSpec } from "./server-spec.ts";
import { uriOf } from "./uris.ts";

interface Sent {
  version: number;
  text: string;
  /** A file that it may include has changed since it was opened. */
  isStale: boolean;
}

const directivesOf = (text: string): string | undefined => text.match(/^[ \t]*#(?:.*\\\r?\n)*.*/gm)?.join("\n");

/** The files that a server has open, and the text that it was last sent of each. */
export class OpenFiles {
  readonly #spec: ServerSpec;
  readonly #connection: Connection;
  readonly #textOf: (path: string) => string | undefined;
  /** In the order of last use. */
  readonly #sent = new Map<string, Sent>();
  #versions = 0;

  constructor(spec: ServerSpec, connection: Connection, textOf: (path: string) => string | undefined) {
    this.#spec = spec;
    this.#connection = connection;
    this.#textOf = textOf;
  }

  has(path: string): boolean {
    return this.#sent.has(path);
  }

  /** Whether the file is open, and nothing that it may include has changed since. */
  isCurrent(path: string): boolean {
    return this.#sent.get(path)?.isStale === false;
  }

  /** Whether the file is a header, or is included like one by an open file. */
  isIncluded(path: string): boolean {
    const headers = this.#spec.compilesOpenFiles?.headers;
    if (!headers) return false;
    const name = basename(path);
    const includes = ({ text }: Sent): boolean => text.includes(name) && directivesOf(text)?.includes(name) === true;
    return headers.test(path) || [...this.#sent.values()].some(includes);
  }

  every(holds: (path: string, version: number) => boolean): boolean {
    return [...this.#sent].every(([path, { version }]) => holds(path, version));
  }

  /** Makes sure that the server has the file open, as it is now. Returns whether it was closed before. */
  open(path: string): boolean {
    const known = this.#sent.get(path);
    if (known && !known.isStale) {
      this.#sent.delete(path);
      this.#sent.set(path, known);
      return false;
    }
    if (known) this.#close(path);
    const text = this.#textOf(path);
    if (text === undefined) return false;
    const version = this.#record(path, text);
    const languageId = this.#spec.languages[extname(path)];
    this.#connection.notify("textDocument/didOpen", { textDocument: { uri: uriOf(path), languageId, version, text } });
    return true;
  }

  /** Sends an open file again under a new version, which makes the server check it afresh. */
  resend(path: string): number {
    const text = this.#textOf(path) ?? "";
    const version = this.#record(path, text);
    this.#connection.notify("textDocument/didChange", {
      textDocument: { uri: uriOf(path), version },
      contentChanges: [{ text }],
      // clangd may otherwise skip a version.
      ...(this.#spec.compilesOpenFiles && { wantDiagnostics: true }),
    });
    return version;
  }

  /** Brings the open files in step with these, which have changed on disk. */
  update(paths: string[]): void {
    if (paths.some((path) => this.isIncluded(path))) for (const sent of this.#sent.values()) sent.isStale = true;
    for (const path of paths) {
      const sent = this.#sent.get(path);
      if (!sent) continue;
      const text = this.#textOf(path);
      if (text === undefined) this.#close(path);
      else if (text !== sent.text) {
        // After a mere change, clangd answers from the old includes until it has compiled the new ones.
        sent.isStale ||= this.#spec.compilesOpenFiles !== undefined && directivesOf(text) !== directivesOf(sent.text);
        if (sent.isStale) this.open(path);
        else this.resend(path);
      }
    }
  }

  /** Closes all but the files that were used last. */
  trim(limit: number): void {
    if (this.#sent.size > limit) for (const path of [...this.#sent.keys()].slice(0, -limit)) this.#close(path);
  }

  #record(path: string, text: string): number {
    this.#sent.set(path, { version: ++this.#versions, text, isStale: false });
    return this.#versions;
  }

  #close(path: string): void {
    this.#sent.delete(path);
    this.#connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }
}
