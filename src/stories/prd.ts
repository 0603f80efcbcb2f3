import { getNodeValue, type Node } from "jsonc-parser";
import type * as z from "zod";
import { oneLine } from "../agent/clip.ts";
import { nearest } from "../base/nearest.ts";
import type { Gate, Step } from "../verify/checks.ts";
import {
  DONE,
  type Fields,
  plainKey,
  type Renamed,
  renamePrd,
  renameStory,
  SET_ASIDE,
  STORY_LISTS,
} from "./prd-dialects.ts";
import { MOST_STORIES, prdSchema, storySchema, type WrittenStory } from "./prd-schema.ts";
import { PrdText, propertiesOf, type TextEdit } from "./prd-text.ts";
import { findCycle } from "./story-order.ts";

export interface Story {
  id: string;
  /** One line. */
  title: string;
  description: string;
  criteria: string[];
  /** The lowest goes first. */
  priority: number;
  dependsOn: string[];
  steps: Step[];
  mayChange: string[];
  /** Its other fields, such as notes, which the model is shown as they are. */
  details: Fields;
  state: "open" | "passed" | "set aside";
}

export interface Prd {
  name: string | undefined;
  /** What every story should know of the whole. */
  background: string;
  branch: string | undefined;
  gates: Gate[];
  stories: Story[];
  /** Set for a dialect with no dependencies, where a story may build on any of a higher priority. */
  inOrder: boolean;
  /** The PRD's text with these stories marked as passed, and nothing else changed. */
  marked(passed: ReadonlySet<string>): string;
}

interface Entry {
  story: Story;
  node: Node;
  renamed: Renamed;
}

const LONGEST_TITLE = 200;
/** As in "dev-browser: open the page" or "Check that it works". */
const PROSE = /^([\w-]+:\s|\p{Lu}\p{Ll}+ (?![-./])|(verify|check|ensure|confirm|navigate|click|visit|manually) [a-z])/u;

/** Reads a PRD in any known dialect. `name` stands for it in errors. */
export function readPrd(text: string, name: string): Prd {
  const source = new PrdText(text, name);
  const { owner, key, list } = findStories(source);
  const entries = list.map((node, index) => readStory(source, node, index));
  checkDependencies(source, entries);

  const renamed = renamePrd(owner.type === "object" ? getNodeValue(owner) : {});
  const written = check(source, owner, renamed, prdSchema.omit({ user_stories: true }));
  const gates = Object.entries(written.quality_checks).map(([gate, command]) => ({ name: gate, command }));
  const doneWord = entries.map(({ renamed }) => String(renamed.fields.status)).find((word) => DONE.test(word));
  return {
    name: written.feature ?? written.project,
    background: [
      [written.project, written.feature].filter(Boolean).join(": "),
      written.description,
      ...written.technical_requirements.map((requirement) => `- ${requirement}`),
    ]
      .filter(Boolean)
      .join("\n"),
    branch: written.branch_name?.trim() || undefined,
    gates,
    stories: entries.map(({ story }) => story),
    inOrder: key === "userStories" && gates.length === 0 && !entries.some(({ renamed }) => renamed.keys.depends_on),
    marked: (passed) =>
      source.with(
        entries
          .filter(({ story }) => passed.has(story.id) && story.state !== "passed")
          .flatMap((entry) => marksOf(source, entry, doneWord ?? "completed")),
      ),
  };
}

function findStories(source: PrdText): { owner: Node; key: string; list: Node[] } {
  const wrapped = [...propertiesOf(source.root)].find(([key]) => plainKey(key) === "prd")?.[1];
  const owner = wrapped?.type === "object" || wrapped?.type === "array" ? wrapped : source.root;
  const candidates: [string, Node][] = owner.type === "array" ? [["stories", owner]] : [...propertiesOf(owner)];
  const [first, second] = candidates.filter(
    ([key, node]) => STORY_LISTS.includes(plainKey(key)) && node.type === "array" && node.children?.length,
  );
  if (!first) throw source.error(owner, 'there are no stories. List them under "user_stories".');
  if (second) throw source.error(second[1], `both "${first[0]}" and "${second[0]}" list stories. Keep one list.`);
  const list = first[1].children ?? [];
  if (list.length > MOST_STORIES) throw source.error(first[1], `a PRD holds at most ${MOST_STORIES} stories.`);
  return { owner, key: first[0], list };
}

function readStory(source: PrdText, node: Node, index: number): Entry {
  if (node.type !== "object") throw source.error(node, "a story must be an object with a title.");
  const renamed = renameStory(getNodeValue(node));
  const { description, status, passes } = renamed.fields;
  const fields = { title: description, ...renamed.fields };
  const written = check(source, node, { ...renamed, fields }, storySchema);
  const isProse = (step: unknown): step is string => typeof step === "string" && PROSE.test(step);
  const isPassed = passes === undefined ? DONE.test(String(status)) : written.passes;
  const story: Story = {
    id: oneLine(written.id ?? String(index + 1), LONGEST_TITLE),
    title: oneLine(written.title, LONGEST_TITLE),
    description: written.description || (written.title.length > LONGEST_TITLE ? written.title : ""),
    criteria: [...written.acceptance_criteria, ...written.verification_steps.filter(isProse)],
    priority: written.priority ?? Number.MAX_SAFE_INTEGER,
    dependsOn: [...new Set(written.depends_on)],
    steps: written.verification_steps.filter((step) => !isProse(step)).map(asStep),
    mayChange: written.may_change,
    details: Object.fromEntries(Object.entries(renamed.rest).filter(([, value]) => value !== null && value !== "")),
    state: isPassed ? "passed" : SET_ASIDE.test(String(status)) ? "set aside" : "open",
  };
  return { story, node, renamed };
}

function asStep(step: WrittenStory["verification_steps"][number]): Step {
  if (typeof step === "string") return { type: "shell", command: step, outputContains: [], filesMatch: [] };
  if (step.type === "file_exists") return { type: step.type, path: step.path, glob: step.glob };
  if (step.type === "shell") {
    const { type, command, cwd, expect_output_contains: outputContains, expect_files_glob: filesMatch } = step;
    return { type, command, cwd, outputContains, filesMatch };
  }
  const { type, url, start, expect_status: status, expect_body_contains: bodyContains, timeout_secs: seconds } = step;
  return { type, url, start, method: step.method.toUpperCase(), status, bodyContains, seconds };
}

/** Refuses with the first problem, under the name and at the place that the file gives the field. */
function check<Output>(source: PrdText, node: Node, { fields, keys }: Renamed, schema: z.ZodType<Output>): Output {
  const result = schema.safeParse(fields);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const inner = issue?.code === "invalid_union" ? issue.errors.at(-1)?.[0] : undefined;
  const [field, ...below] = [...(issue?.path ?? []), ...(inner?.path ?? [])].map(String);
  const key = keys[field ?? ""] ?? field ?? "";
  const value = propertiesOf(node).get(key);
  const story = typeof fields.id === "string" ? `story ${oneLine(fields.id, 40)}: ` : "";
  const problem = field === "priority" ? 'expected a number, or a word such as "high"' : (inner ?? issue)?.message;
  throw source.error(
    value?.children?.[Number(below[0])] ?? value ?? node,
    `${story}${[key, ...below].join(".")}: ${problem}`,
  );
}

function checkDependencies(source: PrdText, entries: readonly Entry[]): void {
  const byId = new Map<string, Entry>();
  const placeOf = ({ node, renamed }: Entry, field: string): Node =>
    propertiesOf(node).get(renamed.keys[field] ?? "") ?? node;
  for (const entry of entries) {
    if (byId.has(entry.story.id))
      throw source.error(placeOf(entry, "id"), `two stories have the id ${entry.story.id}.`);
    byId.set(entry.story.id, entry);
  }
  for (const entry of entries) {
    const unknown = entry.story.dependsOn.find((id) => !byId.has(id));
    if (unknown === undefined) continue;
    const guess = nearest(
      unknown,
      [...byId.keys()].filter((id) => id !== entry.story.id),
    );
    const problem = `story ${entry.story.id} depends on ${unknown}, and no story has that id.`;
    throw source.error(placeOf(entry, "depends_on"), guess ? `${problem} The nearest is ${guess}.` : problem);
  }
  const cycle = findCycle(entries.map(({ story }) => story));
  const start = byId.get(cycle[0] ?? "");
  if (start) throw source.error(placeOf(start, "depends_on"), `the dependencies form a cycle: ${cycle.join(" -> ")}.`);
}

function marksOf(source: PrdText, { node, renamed: { keys } }: Entry, doneWord: string): TextEdit[] {
  const properties = propertiesOf(node);
  const edits = Object.entries({ passes: "true", status: JSON.stringify(doneWord) }).flatMap(([field, text]) => {
    const value = keys[field] === undefined ? undefined : properties.get(keys[field]);
    return value ? [{ offset: value.offset, length: value.length, text }] : [];
  });
  return edits.length > 0 ? edits : [source.appending(node, "passes", "true")];
}
