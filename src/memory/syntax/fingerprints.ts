import type { Node } from "@babel/types";
import { digest } from "../pattern.ts";
import { isVariable, walk } from "./tree.ts";

export interface Fingerprints {
  /** The same for the same code, however it is laid out. */
  code: string;
  /** Also the same with other variables, functions and values: what a rendered pattern shares with its origin. */
  shape: string;
}

export function fingerprintsOf(body: Node): Fingerprints {
  let [code, shape] = ["", ""];
  walk(body, (node, parent) => {
    const isValue = node.type.endsWith("Literal") && "value" in node;
    const detail =
      node.type === "Identifier"
        ? node.name
        : isValue
          ? node.value
          : node.type === "TemplateElement"
            ? node.value.raw
            : "";
    const kind = "operator" in node ? node.operator : node.type === "RegExpLiteral" ? node.pattern : node.type;
    code += `${kind} ${detail} `;
    shape += `${isValue ? "value" : node.type === "Identifier" && !isVariable(node, parent) ? node.name : kind} `;
  });
  return { code: digest(code), shape: digest(shape) };
}
