import { posix } from "node:path";
import { InputError } from "../../base/errors.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import type { ChangedFile } from "../../verify/bar.ts";
import type { Job, JobInput } from "../job.ts";
import { describeGates } from "../project.ts";
import { codeOf } from "../source-text.ts";
import { type Judgement, runSpecialist, type Work } from "../specialist.ts";
import { buildDocs, describeBuild } from "./builds.ts";
import { type ExampleResult, runNewExamples } from "./examples.ts";
import PROMPT from "./prompt.md?raw";

export interface DocsInput extends JobInput {
  audience?: string | undefined;
  /** The tag or commit where release notes begin. */
  since?: string | undefined;
}

const PAGE =
  /\.(mdx?|markdown|rst|adoc)$|(^|\/)(README|CHANGELOG|CHANGES|NEWS|CONTRIBUTING)(\.txt)?$|^mkdocs\.yml$|^docs?\/.*\.(txt|svg|png|jpe?g|gif)$/i;
const MOST_COMMITS = 500;

export function run(job: Job<DocsInput>): Promise<SkillResult> {
  const { audience, since } = job.input;
  return runSpecialist(job, {
    role: "documenter",
    title: "Write docs",
    prompt: PROMPT,
    toolset: "coder",
    async brief() {
      const request = await job.request(
        since ? "Write the release notes." : "Document the public API where it lacks docs.",
      );
      return paragraphs(request, audience && `The readers: ${audience}`, await history(job));
    },
    check: (work) => check(job, work),
  });
}

/** A worktree has the commits but not the tags, so the worker finds where the last release was. */
async function history({ repository, base, input, text }: Job<DocsInput>): Promise<string> {
  if (!input.since && !/release notes|change ?log/i.test(text)) return "";
  const since = input.since ?? (await repository.origin.git.maybe(["describe", "--tags", "--abbrev=0", "HEAD^"]));
  const start = since && (await repository.resolve(since));
  if (since && !start) throw new InputError(`since: the repository has no tag or commit ${since}.`);
  const commits = await repository.git.list([
    "log",
    "-z",
    "--no-merges",
    "--format=%h %s",
    start ? `${start}..${base}` : base,
    "--",
  ]);
  return (
    listed(`The commits${since ? ` since ${since}` : ""}, newest first`, commits, MOST_COMMITS) ||
    `There is no commit since ${since}.`
  );
}

function codeChangeIn(
  { path, kind, oldText = "", newText = "", before, after }: ChangedFile,
  local: string,
): string | undefined {
  if (PAGE.test(local) && kind !== "test") return undefined;
  const [old, now] = [codeOf(path, oldText), codeOf(path, newText)];
  if (!old || !now || !before || !after || before.mode !== after.mode || oldText === newText)
    return `${local} is not documentation.`;
  const index = (old.length > now.length ? old : now).findIndex((_, line) => old[line] !== now[line]);
  return index < 0
    ? undefined
    : `The code of ${local} changed: \`${old[index]?.trim() ?? ""}\` became \`${now[index]?.trim() ?? ""}\`.`;
}

function brokenLinks({ path, oldText = "", newText = "" }: ChangedFile, paths: readonly string[]): string[] {
  if (!/\.(mdx?|markdown)$/i.test(path)) return [];
  const prose = newText.replace(/^(```+)[\s\S]*?^\1|`[^`\n]*`/gm, "");
  return [...prose.matchAll(/\]\((?![a-z][\w+.-]*:|[#/])([^)\s#?]+)/gi)].flatMap(([link, target = ""]) => {
    const wanted = posix.join(posix.dirname(path), target.replaceAll("%20", " ")).replace(/\/$/, "");
    const exists =
      wanted === "." ||
      paths.some((other) => other === wanted || other.startsWith(`${wanted}/`) || other === `${wanted}.md`);
    return exists || oldText.includes(link) ? [] : `${path} links to ${target}, which does not exist.`;
  });
}

async function check(job: Job, { tree, text }: Work<unknown>): Promise<Judgement> {
  const { project, repository, baseTree } = job;
  const files = await project.changed(baseTree, tree);
  const paths = [...(await repository.files(tree)).keys()];
  const problems = files.flatMap((file) => codeChangeIn(file, project.local(file.path)) ?? brokenLinks(file, paths));
  if (problems.length > 0) return { problem: problems.join("\n") };
  const verdict = await project.verifyStrictly(baseTree, tree);
  if (!verdict.ok) return { problem: verdict.reason };

  const builds = await buildDocs(job, tree);
  if (typeof builds === "string") return { problem: builds };

  await job.task.progress("documenter: running the new examples");
  const examples = await runNewExamples(project, tree, files);
  const having = (status: ExampleResult["status"]): string[] =>
    examples
      .filter((each) => each.status === status)
      .map(({ file, example, output = "" }) => `${file}, \`${example}\`: ${output}`);
  if (having("failed").length > 0) return { problem: listed("These examples fail", having("failed"), 5) };
  return {
    text: paragraphs(
      text,
      `No code changed. ${describeGates(verdict.findings)}`,
      builds.map(describeBuild).join("\n") || "The project has no docs build.",
      `New examples that ran: ${having("passed").length}.`,
      listed("Examples that were not run", having("not run")),
    ),
    data: { builds, examples },
  };
}
