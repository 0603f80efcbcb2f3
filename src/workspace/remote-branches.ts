import { messageOf } from "../base/errors.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { Branches, BranchRefused, type BranchState } from "./branches.ts";
import type { Git } from "./git.ts";

/** Under this, the remote has the last commit that a worker pushed to each branch that a worker made. */
const MARKS = "refs/codetether/branches/";
const HEADS = "refs/heads/";
const TIMEOUT_MS = 10 * 60_000;
const TRIES = 5;

/** The branches at a workspace's `url`. They live only there, so that every machine sees the same ones. */
export class RemoteBranches extends Branches {
  readonly #git: Git;
  readonly #url: string;

  /** `git` is on the worker's clone, which gets the commits of any branch that is asked about. */
  constructor(git: Git, gitDir: string, url: string) {
    super(git, gitDir);
    this.#git = git;
    this.#url = url;
  }

  override async tip(name: string): Promise<string | undefined> {
    return (await this.state(name)).tip;
  }

  override async state(name: string): Promise<BranchState> {
    const refs = await this.#list(HEADS + name, MARKS + name);
    const [tip, mark] = [refs.get(HEADS + name), refs.get(MARKS + name)];
    if (!tip) return { tip, ours: false, checkedOut: false };
    if ((await this.#git.maybe(["cat-file", "-e", tip])) === undefined) {
      await this.#ask(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", this.#url, HEADS + name]);
    }
    // A mark outlives its branch, and someone may since have made another of that name.
    const ours =
      mark !== undefined && (await this.#git.maybe(["merge-base", "--is-ancestor", mark, tip])) !== undefined;
    return { tip, ours, checkedOut: false };
  }

  override move(name: string, commit: string, expected?: string | null): Promise<void> {
    // The whole of it is tried again, because a push may land although its answer is lost.
    return patiently(async () => {
      const tip = this.checkMove(name, await this.state(name), commit, expected);
      if (tip === commit) return;
      const lease = `--force-with-lease=${HEADS}${name}:${tip ?? ""}`;
      const push = [
        "push",
        "--quiet",
        "--atomic",
        "--no-verify",
        lease,
        "--",
        this.#url,
        `${commit}:${HEADS}${name}`,
        `+${commit}:${MARKS}${name}`,
      ];
      await this.#git.text(push, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    }).catch((error: unknown) => {
      if (error instanceof BranchRefused) throw error;
      throw new Error(
        `Can't push the branch ${name}. The worker needs to write ${HEADS} and ${MARKS} at the workspace's url. ${messageOf(error)}`,
      );
    });
  }

  protected override async names(): Promise<string[]> {
    return [...(await this.#list(`${HEADS}*`)).keys()].map((ref) => ref.slice(HEADS.length));
  }

  async #list(...patterns: string[]): Promise<Map<string, string>> {
    const lines = (await this.#ask(["ls-remote", "--", this.#url, ...patterns])).split("\n").filter(Boolean);
    return new Map(lines.map((line) => line.split("\t").reverse() as [string, string]));
  }

  #ask(args: string[]): Promise<string> {
    return patiently(() => this.#git.text(args, { signal: AbortSignal.timeout(TIMEOUT_MS) }));
  }
}

function patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
  return retry(attempt, (error, failures) =>
    failures < TRIES && !(error instanceof BranchRefused)
      ? backoffMs(failures, { firstMs: 500, maxMs: 8000 })
      : undefined,
  );
}
