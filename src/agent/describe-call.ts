import type { ToolCall } from "../models/model.ts";
import { oneLine } from "./clip.ts";

/** The tool's name and its first text argument. */
export function describeCall(call: ToolCall): string {
  const [, first = ""] = /:\s*"((?:[^"\\]|\\.){0,200})/.exec(call.arguments.slice(0, 1000)) ?? [];
  return oneLine(`${call.name} ${first.replace(/\\[nrt]/g, " ").replace(/\\(["\\])/g, "$1")}`, 140);
}
