import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { InputError } from "../base/errors.ts";

export const MAX_PRD_BYTES = 8 * 1024 * 1024;

/** Replaces `length` characters at `offset`. */
export interface TextEdit {
  offset: number;
  length: number;
  text: string;
}

/** A PRD as it was written, with the place of every value in it. */
export class PrdText {
  readonly root: Node;

  constructor(
    readonly text: string,
    readonly name: string,
  ) {
    if (text.length > MAX_PRD_BYTES) throw new InputError(`${name} is over 8 MB. Split it into smaller PRDs.`);
    const errors: ParseError[] = [];
    let root: Node | undefined;
    try {
      // A space in the mark's place keeps every offset true.
      root = parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
      if (root) JSON.stringify(getNodeValue(root));
    } catch {
      throw new InputError(`${name} is nested too deeply.`);
    }
    const [first] = errors;
    if (first || !root) {
      const cause = first
        ? printParseErrorCode(first.error)
            .replace(/\B[A-Z]/g, " $&")
            .toLowerCase()
        : "empty";
      throw this.error(first, `this is not JSON (${cause}). "codetether ralph init" writes a PRD to start from.`);
    }
    this.root = root;
  }

  error(at: { offset: number } | undefined, message: string): InputError {
    const lines = this.text.slice(0, at?.offset ?? 0).split("\n");
    return new InputError(`${this.name}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${message}`);
  }

  /** Adds a property after an object's last, spaced like that one. */
  appending(object: Node, key: string, value: string): TextEdit {
    const last = object.children?.at(-1) ?? object;
    const space = /(\r?\n)?[ \t]*$/.exec(this.text.slice(Math.max(0, last.offset - 200), last.offset))?.[0];
    const colon = this.text[(last.colonOffset ?? 0) + 1] === " " ? ": " : ":";
    return { offset: last.offset + last.length, length: 0, text: `,${space}"${key}"${colon}${value}` };
  }

  with(edits: readonly TextEdit[]): string {
    let [result, position] = ["", 0];
    for (const { offset, length, text } of edits.toSorted((a, b) => a.offset - b.offset)) {
      result += this.text.slice(position, offset) + text;
      position = offset + length;
    }
    return result + this.text.slice(position);
  }
}

/** An object's values by key. Of a key that stands twice the last counts, as in `JSON.parse`. */
export function propertiesOf(node: Node): Map<string, Node> {
  const properties = node.type === "object" ? (node.children ?? []) : [];
  return new Map(properties.flatMap(({ children: [key, value] = [] }) => (key && value ? [[key.value, value]] : [])));
}
