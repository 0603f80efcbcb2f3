import { readFile } from "node:fs/promises";
import { oneLine } from "../agent/clip.ts";
import { requestOf } from "../agent/request.ts";
import type { AgentServices } from "../agent/role.ts";
import { InputError } from "../base/errors.ts";
import { chooseBranch, slugOf } from "../stories/run-branch.ts";
import type { SkillTask } from "../tasks/skill.ts";
import type { Repository } from "../workspace/repository.ts";
import { Worktree } from "../workspace/worktree.ts";
import { Project } from "./project.ts";

export interface JobInput {
  text?: string | undefined;
  workspace?: string | undefined;
}

/** A request that is longer than a share of this many tokens is put in a file for the model to read. */
const REQUEST_TOKENS = 64_000;

/** The user's commit, with the work so far of a peer that hands this task over. */
async function startOf(repository: Repository, { parts }: SkillTask): Promise<string> {
  const { commit } = await repository.head();
  const part = parts.find(({ filename }) => filename === "work.patch");
  const patch = part && ("path" in part ? await readFile(part.path, "utf8") : "text" in part && part.text);
  if (!patch) return commit;
  const tree = await repository.applyPatch(patch, commit);
  if (!tree) throw new InputError(`work.patch does not apply to commit ${commit.slice(0, 12)}.`);
  return repository.commit(tree, commit, "Work in progress");
}

/** One specialist's task: what was asked, and the commit that it starts from. */
export class Job<Input extends JobInput = JobInput> {
  readonly repository: Repository;
  readonly input: Input;

  private constructor(
    readonly services: AgentServices,
    readonly task: SkillTask<Input>,
    readonly project: Project,
    /** With a calling worktree's uncommitted work in it. */
    readonly base: string,
    readonly baseTree: string,
    /** Set where another task called this one to work in its worktree. */
    readonly caller: Worktree | undefined,
    private readonly remembered: Map<string, unknown>,
  ) {
    this.repository = project.repository;
    this.input = task.input;
  }

  static async open<Input extends JobInput>(services: AgentServices, task: SkillTask<Input>): Promise<Job<Input>> {
    const workspace = await services.workspaces.forTask(task);
    const repository = await services.workspaces.repository(workspace, await task.folder());
    const caller = workspace instanceof Worktree ? workspace : undefined;
    const journal = task.journal<{ key: string; value: unknown }>("steps");
    const remembered = new Map((await journal.read()).map(({ key, value }) => [key, value]));
    if (!remembered.has("base")) {
      const value = caller
        ? ((await caller.commit("Work in progress")) ?? caller.base)
        : await startOf(repository, task);
      remembered.set("base", value);
      await journal.append({ key: "base", value });
    }
    const base = String(remembered.get("base"));
    const project = await Project.of(services, repository, base, task);
    return new Job(services, task, project, base, await repository.treeOf(base), caller, remembered);
  }

  /** The request's own words. */
  get text(): string {
    return (this.input.text ?? this.task.text).trim();
  }

  /** The request with its attachments, for a prompt. Without `fallback`, an empty one is refused. */
  async request(fallback?: string): Promise<string> {
    const request = (await requestOf(this.task, { text: this.text, parts: [] }, REQUEST_TOKENS)).trim() || fallback;
    if (!request) throw new InputError("text: say what is wanted.");
    return request;
  }

  /** The product's source files that the request names. */
  async namedSources(): Promise<string[]> {
    return (await this.project.sources(this.baseTree)).filter((path) => this.text.includes(path));
  }

  /** Does the work once in the task's life. After a restart it gives the saved value, which must be JSON. */
  async once<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    if (this.remembered.has(key)) return this.remembered.get(key) as Value;
    const value = await work();
    await this.task.journal("steps").append({ key, value });
    this.remembered.set(key, value);
    return value;
  }

  /** Every value that `once` has saved under a key with that start, oldest first. */
  saved<Value>(prefix: string): [key: string, value: Value][] {
    return [...this.remembered].filter(([key]) => key.startsWith(prefix)) as [string, Value][];
  }

  /** The calling worktree, else one of the task's own. */
  async worktree(): Promise<Worktree> {
    return this.caller ?? this.repository.worktree("specialist", this.base, this.task.signal);
  }

  /** An artifact. A skill that another called has none, since they would land among its caller's. */
  async attach(name: string, text: string, mediaType: string): Promise<void> {
    if (text && !this.task.calledFrom) await this.task.append(name, { text, mediaType });
  }

  /** A commit message in the request's words. */
  message(fallback: string, body: string): string {
    return this.services.redactor.scrub(`${oneLine(this.text.split("\n", 1)[0] ?? "", 72) || fallback}\n\n${body}`);
  }

  /** Puts a commit on a new branch of the user's repository, and gives the branch's name. */
  async publish(commit: string, fallbackName: string): Promise<string> {
    const wanted = `codetether/${slugOf(this.text.slice(0, 40) || fallbackName)}-${commit.slice(0, 6)}`;
    const { name, tip } = await chooseBranch(this.repository, wanted, this.base);
    await this.repository.publish(name, commit, tip ?? null);
    return name;
  }
}
