import { listed } from "../base/prose.ts";
import type { ChangedFile } from "../verify/bar.ts";
import { lacking } from "../verify/test-reports.ts";
import { isProductSource, isSource, type Project } from "./project.ts";
import { isScaffolding } from "./scaffolding.ts";

const SILENCES_TOOL =
  /jscpd:ignore|lizard forgive|similarity-ignore|\b(nosec|noqa|nolint)\b|gosec:disable|(ox|es)lint-disable|\b(allow|expect)\([^)]*(clippy::|warnings)/;

/** How a change keeps code from the tools that measure and scan it. Empty if it does not. */
export function evasionsIn(project: Project, files: readonly ChangedFile[]): string {
  const product = files.filter((file) => isSource(file.path) && !isScaffolding(file));
  const silencers = (side: "oldText" | "newText"): string[] =>
    product
      .flatMap((file) => file[side]?.split("\n").filter((line) => SILENCES_TOOL.test(line)) ?? [])
      .map((line) => line.trim());
  const unread = product
    .map(({ path, before }) => (before ? "" : project.local(path)))
    .filter((path) => path && !isProductSource(path));
  return listed("This hides code from the worker's tools, so undo it", [
    ...lacking(silencers("newText"), silencers("oldText")).map((line) => `the new line \`${line}\``),
    ...unread.map((path) => `the new file ${path}, in a place that they don't read`),
  ]);
}
