import { describeUsage } from "../../models/usage.ts";
import type { RunResult, StoryResult } from "../../stories/run-state.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import type { Evidence } from "../../verify/decision.ts";

const STATUSES = ["passed", "failed", "blocked", "skipped"] as const;

/** Text of a PRD's or a model's, which must not become markup or mention anyone. Its code spans are kept. */
const plain = (text: string): string =>
  text
    .replace(/\s+/g, " ")
    .replace(/`[^`]+`|[\\`*[\]<>&]|(?<!\w)@|(?<![^\W_])_|_(?![^\W_])/g, (found) =>
      found.length > 1 ? found : found === "@" ? "@\u200b" : `\\${found}`,
    );

function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}text\n${text}\n${fence}`;
}

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** A run's result, as data and as Markdown for a pull request. */
export function presentRun(run: RunResult): SkillResult {
  const { name, stories, ...rest } = run;
  const tally = STATUSES.flatMap((status) => {
    const those = stories.filter((story) => story.status === status);
    const reviewed = those.filter(({ proof }) => status === "passed" && proof === "reviewed").length;
    return those.length > 0 ? `${those.length} ${status}${reviewed > 0 ? ` (${reviewed} by review alone)` : ""}` : [];
  }).join(", ");
  const where = stories.some(({ commit }) => commit) ? `On ${plain(`\`${run.branch}\``)}` : "Nothing is committed";

  const text = [
    `# ${plain(name ?? "Stories")}: ${tally}`,
    `${where}. ${duration(run.ms)}; ${describeUsage(run.usage)}.`,
    ...run.notes.map(plain),
    [
      "| Story | Status | Commit | Attempts | Time | Tokens | Cost |",
      "| --- | --- | --- | --- | --- | --- | --- |",
      ...stories.map(row),
    ].join("\n"),
    ...stories.filter(({ status }) => status !== "skipped").flatMap(details),
    ...run.gates.flatMap((gate) =>
      gate.redOnBase
        ? [`## Already red before the run: ${plain(gate.name)}`, fenced(`$ ${gate.command}\n${gate.output}`)]
        : [],
    ),
  ].join("\n\n");

  const [first] = ["failed", "blocked"].flatMap((status) => stories.filter((story) => story.status === status));
  const failure = first && `${tally}. ${first.id}: ${first.reason?.split("\n", 1)[0]}`;
  return { text, data: { ...rest, stories }, failure };
}

function row({ id, title, status, proof, commit, reason, attempts, ms, usage }: StoryResult): string {
  const cost = usage.costUsd === null ? "unknown" : `$${usage.costUsd.toFixed(2)}`;
  const spent =
    attempts > 0 ? [attempts, duration(ms), usage.inputTokens + usage.outputTokens, cost] : ["", "", "", ""];
  const why = status === "skipped" ? reason?.replace(/\.$/, "").toLowerCase() : proof;
  const cells = [plain(`${id}: ${title}`), why ? `${status}: ${why}` : status, commit?.slice(0, 8) ?? "", ...spent];
  return `| ${cells.map((cell) => String(cell).replaceAll("|", "\\|")).join(" | ")} |`;
}

function details({ id, title, status, reason, evidence, patch }: StoryResult): string[] {
  const [summary = "", ...output] = reason?.split("\n") ?? [];
  return [
    `## ${plain(`${id}: ${title}`)}`,
    evidence ? listEvidence(evidence) : `**${status}.** ${plain(summary)}`,
    ...(output.length > 0 ? [fenced(output.join("\n"))] : []),
    ...(patch ? [`Its work is kept in the artifact ${plain(`\`${patch}\``)}.`] : []),
  ];
}

function listEvidence({ files, gates, steps, redToGreen, changedExpectations, criteria }: Evidence): string {
  const gateLines = gates.map(
    ({ command, testsPassed }) => `\`${command}\`${testsPassed > 0 ? ` (${testsPassed} tests)` : ""}`,
  );
  const groups: [string, string[]][] = [
    ["Passed on a clean checkout", [...gateLines, ...steps]],
    [
      "Fails without the change",
      redToGreen.length > 0 ? redToGreen : ["nothing: the reviewer found no behaviour to test"],
    ],
    ["Changed expectations", changedExpectations],
    [
      "Criteria, as the reviewer saw them",
      criteria.map(({ criterion, evidence }) => `${criterion.replace(/\.$/, "")}: ${evidence}`),
    ],
  ];
  const lists = groups.flatMap(([title, items]) =>
    items.length > 0 ? [`- ${title}:`, ...items.map((item) => `  - ${plain(item)}`)] : [],
  );
  return [`- Files: ${plain(files.map((file) => `\`${file}\``).join(", "))}`, ...lists].join("\n");
}
