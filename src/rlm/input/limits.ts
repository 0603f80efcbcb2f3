import { InputError } from "../../base/errors.ts";
import { describeSize } from "../text/spans.ts";

const MOST_FILES = 500_000;
const RAISE_LIMIT = "Give less, or raise max_input_mb under [rlm].";

type Bytes = AsyncIterable<Uint8Array>;

export function tooLarge(name: string, mostBytes: number, advice = RAISE_LIMIT): InputError {
  return new InputError(`With ${name}, the input is over the limit of ${describeSize(mostBytes)}. ${advice}`);
}

/** A step of a pipeline, which fails once too much has passed through it. */
export function atMost(name: string, mostBytes: number, advice?: string): (bytes: Bytes) => Bytes {
  return async function* (bytes) {
    let size = 0;
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > mostBytes) throw tooLarge(name, mostBytes, advice);
      yield chunk;
    }
  };
}

export function checkFileCount(count: number): void {
  if (count <= MOST_FILES) return;
  throw new InputError(`The input is over the limit of ${MOST_FILES} files. Name fewer folders, or use a glob.`);
}
