import { createReadStream, createWriteStream, fstatSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { InputError, messageOf } from "../base/errors.ts";
import { loadSettings } from "../config/load-settings.ts";
import { atMost } from "../rlm/input/limits.ts";
import type { WirePart } from "../tasks/events.ts";
import { sourcesOf } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { progressBar } from "./progress-bar.ts";
import { runTask } from "./run-task.ts";

/** In base64, this much fits a worker's default limit on a message. */
const MOST_UPLOADED_BYTES = 45 * 2 ** 20;

interface AskOptions extends CommonOptions {
  schema?: string;
  context?: string;
}

export async function ask(question: string, inputs: string[], options: AskOptions): Promise<void> {
  const schema = options.schema === undefined ? undefined : readSchema(options.schema);
  const material = new Material(options);
  try {
    for (const input of new Set(inputs)) await material.add(input);
    const stdin = inputs.length === 0 ? fstatSync(0) : undefined;
    if (stdin?.isFIFO() || stdin?.isFile()) await material.addStream("stdin", process.stdin, { unlessEmpty: true });
    const { paths, parts } = material;
    const input = { question, ...(paths.length > 0 && { paths }), schema };
    await runTask(options, { skill: "answer-with-rlm", input, parts, contextId: options.context, ...progressBar() });
  } finally {
    material.remove();
  }
}

/** What a question is about, in the form that reaches the worker, whether that is in this process or not. */
class Material {
  readonly paths: string[] = [];
  readonly parts: WirePart[] = [];
  readonly #options: AskOptions;
  #folder: string | undefined;
  #uploadRoom = MOST_UPLOADED_BYTES;

  constructor(options: AskOptions) {
    this.#options = options;
  }

  async add(input: string): Promise<void> {
    if (input === "-") return this.addStream("stdin", process.stdin);
    if (/^https?:\/\//i.test(input)) return void this.parts.push({ url: input });
    const info = statSync(input, { throwIfNoEntry: false });
    if (info?.isFIFO()) return this.addStream(input, createReadStream(input));
    if (!this.#options.url) this.paths.push(info || !this.#options.workspace ? resolve(input) : input);
    else if (info?.isFile() && info.size <= this.#uploadRoom) this.#upload(input, input);
    else this.paths.push(input);
  }

  async addStream(name: string, stream: Readable, { unlessEmpty = false } = {}): Promise<void> {
    const { url } = this.#options;
    this.#folder ??= mkdtempSync(join(tmpdir(), "codetether-ask-"));
    const file = join(this.#folder, String(this.parts.length));
    const limit = url
      ? atMost(
          name,
          this.#uploadRoom,
          "That is all that --url can send. Put it in the worker's workspace, and name it.",
        )
      : atMost(name, loadSettings(sourcesOf(this.#options)).rlm.max_input_mb * 2 ** 20);
    const interrupt = (): void => void stream.destroy(new Error("Canceled."));
    process.once("SIGINT", interrupt);
    await pipeline(stream, limit, createWriteStream(file)).finally(() => process.off("SIGINT", interrupt));
    if (statSync(file).size === 0) {
      if (unlessEmpty) return;
      throw new InputError(`${name} is empty, so there is nothing to ask about.`);
    }
    if (url) this.#upload(name, file);
    else this.parts.push({ url: pathToFileURL(file).href, filename: name });
  }

  remove(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }

  #upload(filename: string, file: string): void {
    const bytes = readFileSync(file);
    this.#uploadRoom -= bytes.length;
    this.parts.push({ raw: bytes.toString("base64"), filename });
  }
}

function readSchema(given: string): unknown {
  try {
    return JSON.parse(given.trimStart().startsWith("{") ? given : new TextDecoder().decode(readFileSync(given)));
  } catch (error) {
    throw new InputError(`--schema takes a JSON object, or a file that holds one: ${messageOf(error)}`);
  }
}
