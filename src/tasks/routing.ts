import type { WireMessage, WirePart } from "./events.ts";
import { isLarge } from "./task-folders.ts";

/** Which skill a message asks for, and with what. */
export interface Route {
  skill: string;
  input: Record<string, unknown>;
  /** The position of the part that held the input, or -1. */
  inputPart: number;
}

export function route({ parts, metadata }: WireMessage, defaultSkill: string): Route {
  for (const [inputPart, part] of parts.entries()) {
    const { skill, ...input } = asObject(part.data ?? jsonIn(part)) ?? {};
    if (typeof skill === "string") return { skill, input, inputPart };
  }
  const inputPart = parts.findIndex((part) => asObject(part.data) && !part.filename);
  const skill = typeof metadata?.skill === "string" ? metadata.skill : defaultSkill;
  return { skill, input: asObject(parts[inputPart]?.data) ?? {}, inputPart };
}

/** The message's first plain text: the request itself, where later text parts are material for it. */
export function leadingText({ parts }: WireMessage, inputPart: number): string | undefined {
  return parts.find((part, index) => index !== inputPart && part.text?.trim() && !part.filename && !isLarge(part))
    ?.text;
}

function jsonIn({ text, filename }: WirePart): unknown {
  if (filename || !text || !/^\s*\{/.test(text) || !text.includes('"skill"')) return undefined;
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}

function asObject(value: unknown): Record<string, unknown> | undefined {
  return typeof value === "object" && value !== null && !Array.isArray(value)
    ? (value as Record<string, unknown>)
    : undefined;
}
