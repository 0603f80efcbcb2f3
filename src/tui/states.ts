import type { Usage } from "../models/usage.ts";
import { type Cell, cyan, dim, green, red, type Style, yellow } from "./text.ts";

const LOOKS: [RegExp, mark: string, Style][] = [
  [/^(completed|passed|done|ready)\b/, "✓", green],
  [/^(failed|rejected|blocked)/, "✗", red],
  [/^(input-required|waiting|refused|conflict)/, "!", yellow],
  [/^(canceled|skipped|to do|submitted|missing)/, "·", dim],
];

/** A state of a task, a story or a server, with a mark that needs no colour. */
export function stateCell(state: string): Exclude<Cell, string> {
  const name = state.toLowerCase().replace("_", "-");
  const [, mark, paint] = LOOKS.find(([pattern]) => pattern.test(name)) ?? [undefined, "●", cyan];
  return [`${mark} ${name}`, paint];
}

/** In dollars, or in tokens where the model's price is unknown. */
export function costOf(given: unknown): string {
  const usage = given as Usage | undefined;
  if (!usage?.calls) return "";
  if (usage.costUsd !== null) return `$${usage.costUsd.toFixed(2)}`;
  return `${new Intl.NumberFormat("en", { notation: "compact" }).format(usage.inputTokens + usage.outputTokens)} tok`;
}

export function ago(time: string): string {
  const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 60_000));
  if (minutes < 60) return minutes === 0 ? "now" : `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}
