import { InputError } from "../base/errors.ts";
import { nearest } from "../base/nearest.ts";
import { type FoundGates, findGates } from "../verify/gates.ts";
import type { Repository } from "../workspace/repository.ts";
import { Bookkeeping, type Landed } from "./bookkeeping.ts";
import { type Prd, readPrd, type Story } from "./prd.ts";
import { chooseBranch, RunBranch, slugOf } from "./run-branch.ts";

/** What was asked for. It is saved when a run starts, so a restart is not thrown by edits made since. */
export interface RunRequest {
  text: string;
  /** Stands for the PRD in errors. */
  name: string;
  /** Where its status is written, from the top of the repository. Nothing for a PRD that is not a file there. */
  path: string | undefined;
  /** Names the branch where the PRD names neither a branch nor a feature. */
  fallbackName: string;
  /** Replaces the branch that the PRD asks for. */
  branch?: string | undefined;
  /** The ids to work on. Default: all. */
  only: readonly string[] | undefined;
  /** The commit that the user had checked out. */
  head: string;
}

export interface RunPlan {
  prd: Prd;
  gates: FoundGates;
  branch: RunBranch;
  bookkeeping: Bookkeeping;
  landed: Map<string, Landed>;
  /** The stories that are asked for and not done. */
  toDo: Story[];
}

/** Works out what a run would do, and refuses one that could prove nothing. It runs no command of the project's. */
export async function planRun(repository: Repository, request: RunRequest): Promise<RunPlan> {
  const { head, only } = request;
  const prd = readPrd(request.text, request.name);
  const ids = prd.stories.map(({ id }) => id);
  const unknown = only?.find((id) => !ids.includes(id));
  if (unknown !== undefined) {
    throw new InputError(`stories: ${request.name} has no story ${unknown}. The nearest is ${nearest(unknown, ids)}.`);
  }

  const wanted =
    request.branch ?? prd.branch?.replace(/\s+/g, "-") ?? `codetether/${slugOf(prd.name ?? request.fallbackName)}`;
  const [choice, gates] = await Promise.all([
    chooseBranch(repository, wanted, head),
    findGates(repository, head, prd.gates),
  ]);
  const bookkeeping = new Bookkeeping(repository, prd, request.path, wanted);
  const landed = await bookkeeping.landed(choice.start, head);
  const toDo = prd.stories.filter(({ id, state }) => !landed.has(id) && (only ? only.includes(id) : state === "open"));

  const unchecked = gates.gates.length > 0 ? undefined : toDo.find(({ steps }) => steps.length === 0);
  if (unchecked) {
    throw new InputError(
      `Nothing could prove story ${unchecked.id}: it has no verification step, and no gate was found in the PRD, the ` +
        `workspace's settings or the project. Add "quality_checks": {"test": "<the command that runs the tests>"} to the PRD.`,
    );
  }
  return { prd, gates, branch: new RunBranch(repository, wanted, head, choice), bookkeeping, landed, toDo };
}
