import { counted } from "../base/counted.ts";
import { providerDefaults } from "../config/model-settings.ts";
import type { Settings } from "../config/settings.ts";
import type { Model } from "../models/model.ts";
import { splitModelName } from "../models/providers.ts";
import type { Intake } from "./input/intake.ts";
import type { JsonSchema, Opened, Setup } from "./repl/protocol.ts";
import { ROOT_ROLE, SUB_ROLE } from "./roles.ts";
import { describeSize } from "./text/spans.ts";

/** Kept free, in tokens, for the system prompt and the instruction that goes with a chunk. */
const ROOM_FOR_INSTRUCTION = 500;
const ROOM_FOR_ROOT_PROMPT = 3000;

type Limits = Pick<Setup, "chunkBytes" | "lanes" | "wholeBytes" | "mayRecurse">;

export function subRole({ roles }: Settings): string {
  return roles[SUB_ROLE] ? SUB_ROLE : ROOT_ROLE;
}

/** No token is shorter than a byte, so text with no more bytes than a window has tokens fits it, whatever the text. */
export function limitsFor(settings: Settings, model: Model, subModel: Model, depth: number): Limits {
  const roomIn = ({ contextTokens, maxOutputTokens }: Model): number =>
    contextTokens - Math.min(maxOutputTokens, contextTokens >> 1);
  const most = roomIn(subModel) - ROOM_FOR_INSTRUCTION;
  const { concurrency } = settings.providers[splitModelName(subModel.name).provider] ?? providerDefaults();
  return {
    chunkBytes: { usual: Math.min(most, settings.rlm.chunk_kb * 1024), most },
    // A few more than are sent, so that the next prompt is ready when a reply comes.
    lanes: Math.ceil(concurrency * 1.25),
    wholeBytes: Math.min(
      settings.rlm.show_whole_kb * 1024,
      roomIn(model) - ROOM_FOR_ROOT_PROMPT,
      settings.budget.tokens / 4,
    ),
    mayRecurse: depth < settings.rlm.depth,
  };
}

/** The first message of an RLM's conversation. */
export function briefing(
  { question, schema, skipped }: { question: string; schema?: JsonSchema | undefined; skipped?: Intake["skipped"] },
  opened: Opened,
  { chunkBytes, bytesLeft, mayRecurse }: Limits & { bytesLeft: number },
): string {
  const sections = [
    opened.whole
      ? "The whole input is above, with line numbers added. It is also `context`: count in code."
      : opened.text,
    skipped && describeSkipped(skipped),
    `A chunk is up to ${describeSize(chunkBytes.usual)}. The budget covers about ${describeSize(bytesLeft)} of text for sub-models in all.` +
      (mayRecurse ? "" : " Here `rlm` is only one plain call."),
    schema && `The answer must be a value that fits this JSON Schema: ${JSON.stringify(schema)}`,
    `Question: ${question}`,
  ];
  return sections.filter(Boolean).join("\n\n");
}

export function describeSkipped({ count, files }: Intake["skipped"]): string {
  if (count === 0) return "";
  const named = files.slice(0, 5).map(({ file, reason }) => `${file} (${reason})`);
  return `Skipped ${counted(count, "file")}: ${named.join(", ")}${count > named.length ? ", ..." : "."}`;
}
