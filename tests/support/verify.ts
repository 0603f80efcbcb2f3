import { createGuardedFetch } from "../../src/base/guarded-fetch.ts";
import { readPrd } from "../../src/stories/prd.ts";
import { decide } from "../../src/verify/decision.ts";
import { findGates } from "../../src/verify/gates.ts";
import type { Review } from "../../src/verify/review.ts";
import { Verifier } from "../../src/verify/verifier.ts";
import { gitRepo, worktreeOf } from "./git-repo.ts";
import { writeFiles } from "./temp-folder.ts";

type Files = Record<string, string>;

export interface Case {
  /** Added to the project before the story starts. */
  base?: Files;
  /** The story's fields. */
  story?: object;
  /** Default: those that the worker finds in the project. */
  gates?: Record<string, string>;
  /** What the model writes, and then runs. */
  write?: Files;
  run?: string;
  review?: Partial<Review>;
  /** Prepares the user's checkout, as by installing something. */
  prepare?(root: string): void;
}

/** The worker's ruling on what a model did to a project. Review is off unless the case gives one. */
export async function ruling(project: Files, { base, story, gates, write = {}, run, review, prepare }: Case) {
  const repo = gitRepo({ ...project, ...base });
  prepare?.(repo.root);
  const { repository, worktree, sh } = await worktreeOf(repo.root);
  writeFiles(worktree.root, write);
  const ran = run ? await sh(run) : undefined;
  if (ran?.exitCode) throw new Error(`The case's own command failed: ${ran.output}`);

  const prd = readPrd(
    JSON.stringify({ quality_checks: gates, stories: [{ title: "Add mul(a, b)", ...story }] }),
    "prd",
  );
  const [{ title, description, criteria, steps, mayChange }] = prd.stories;
  const verifier = new Verifier({
    repository,
    gates: (await findGates(repository, worktree.base, prd.gates)).gates,
    timeoutMs: 120_000,
    fetch: createGuardedFetch([], "fetch.allow"),
    signal: new AbortController().signal,
  });
  const candidate = { base: await repository.treeOf(worktree.base), tree: await worktree.snapshot(), bookkeeping: [] };
  const verdict = await verifier.verify(candidate, {
    steps,
    mayChange,
    wording: [title, description, ...criteria].join("\n"),
  });
  const given = review && { criteria: [], disputed: [], needs_test: true, defects: [], ...review };
  return verdict.ok ? decide(verdict.findings, [title], given) : verdict;
}
