import { copyFile, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { InputError, messageOf } from "../base/errors.ts";
import type { Access, CommandResult, RunOptions } from "../sandbox/sandbox.ts";
import type { Git } from "./git.ts";
import { writeGitFolder } from "./git-folder.ts";
import { type Loan, lend } from "./lending.ts";
import type { Repository } from "./repository.ts";
import { checkOutSubmodules } from "./submodules.ts";
import type { Workspace } from "./workspaces.ts";

export interface WorktreeCommand extends Omit<RunOptions, "cwd" | "access"> {
  /** Relative to the worktree's root. */
  cwd?: string;
  /** Default: the workspace's `network` setting. */
  network?: boolean;
  env?: Environment;
}

export interface Reset {
  tree?: string;
  /** The commit that it was last reset to, if `modified` has since found nothing. That saves looking at every file. */
  unmodified?: string | undefined;
  signal?: AbortSignal | undefined;
}

interface State {
  commit: string;
  loan: Loan;
}

/** A reset under way that carries uncommitted work, which only its tree holds until the reset ends. */
interface Resetting {
  commit: string;
  tree: string;
}

/**
 * A checkout in the task's folder, where commands run. Its `.git` is a throwaway for their own use: the worker keeps
 * its index elsewhere and never reads that folder, so git must only ever be run in a worktree through `run`.
 */
export class Worktree implements Workspace {
  readonly name: string;
  readonly settings: Workspace["settings"];
  /** The top of the checkout. It is above `root` where the workspace is a subfolder of its repository. */
  readonly top: string;
  readonly root: string;
  /** Holds `home` and `tmp`, which commands may write. */
  readonly scratch: string;
  /** What compilers keep. It outlasts a reset. */
  readonly cache: string;
  /** Whether opening it checked it out, and so found nothing of earlier work. */
  isNew = true;
  readonly #folder: string;
  readonly #git: Git;
  #state: State = { commit: "", loan: { readable: [], env: {}, offlineEnv: {} } };

  private constructor(
    readonly repository: Repository,
    folder: string,
  ) {
    ({ name: this.name, settings: this.settings } = repository.options.workspace);
    this.#folder = folder;
    this.top = join(folder, "work");
    this.root = resolve(this.top, repository.prefix);
    this.scratch = join(folder, "scratch");
    this.cache = join(folder, "cache");
    this.#git = repository.git.withFiles(this.top, join(folder, "index"));
  }

  static async open(repository: Repository, folder: string, commit: string, signal?: AbortSignal): Promise<Worktree> {
    const worktree = new Worktree(repository, folder);
    const saved = await readFile(join(folder, "state.json"), "utf8").catch(() => undefined);
    // A git that was killed leaves its lock behind.
    await rm(join(folder, "index.lock"), { force: true });
    const state = saved ? (JSON.parse(saved) as State | Resetting) : { commit, tree: commit };
    if ("loan" in state) worktree.#state = state;
    else await worktree.reset(state.commit, { tree: state.tree, signal });
    worktree.isNew = !saved;
    return worktree;
  }

  /** The commit that it was last reset to. */
  get base(): string {
    return this.#state.commit;
  }

  get access(): Access {
    return this.#access(this.settings.network);
  }

  /** Runs a line of bash in the sandbox. */
  run(command: string, { cwd = ".", network, env, ...options }: WorktreeCommand): Promise<CommandResult> {
    const access = this.#access(network ?? this.settings.network, env);
    return this.repository.options.sandbox.run(command, { ...options, cwd: resolve(this.root, cwd), access });
  }

  /** The tree of the files as they are now, less those that git ignores. */
  async snapshot(): Promise<string> {
    // Not `git add`: that runs git inside any nested repository, under settings that a command could have written.
    const input = await this.#git.bytes(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
    const nested = input
      .toString()
      .split("\0")
      .filter((path) => path.endsWith("/"));
    if (nested.length > 0) {
      await Promise.all(nested.map((path) => rm(join(this.top, path, ".git"), { recursive: true })));
      return this.snapshot();
    }
    await this.#git.text(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input });
    return this.#git.text(["write-tree", "--missing-ok"]);
  }

  /** The files that differ from how they were checked out or last snapshot, by their path from the top. */
  modified(): Promise<string[]> {
    return this.#git.list(["ls-files", "-z", "--modified"]);
  }

  /** Everything that has changed since `base`, as a unified diff. */
  async diff(): Promise<string> {
    return this.repository.diff(this.base, await this.snapshot());
  }

  /** One commit on top of `base` with the files as they are now; nothing if they are unchanged. */
  async commit(message: string): Promise<string | undefined> {
    const [tree, before] = await Promise.all([this.snapshot(), this.repository.treeOf(this.base)]);
    return tree === before ? undefined : this.repository.commit(tree, this.base, message);
  }

  /**
   * Makes it a clean checkout of `commit`, or of `tree` as uncommitted work on top of it, with an empty home and
   * freshly lent dependencies. Only compilers' caches are kept.
   */
  async reset(commit: string, { tree = commit, unmodified, signal }: Reset = {}): Promise<void> {
    const from = unmodified === this.base ? unmodified : undefined;
    await mkdir(this.top, { recursive: true });
    await (tree === commit ? rm(join(this.#folder, "state.json"), { force: true }) : this.#save({ commit, tree }));
    await this.#erase(join(this.top, ".git"));
    const checkOut = async (): Promise<void> => {
      await this.#git.text(["clean", "-ffdxq"]);
      const moved = from && (await this.#git.maybe(["read-tree", "-m", "-u", from, tree])) !== undefined;
      if (!moved) await this.update(tree);
      await checkOutSubmodules(this.repository, this.top, tree, (path) => this.#erase(path));
    };
    const [source] = await Promise.all([
      this.repository.installs.sourceFor(tree, signal),
      checkOut().catch(() => this.#unlock().then(checkOut)),
      this.#erase(this.scratch),
    ]);
    await mkdir(this.root, { recursive: true });
    writeGitFolder(join(this.top, ".git"), this.repository.shape, commit);
    await copyFile(join(this.#folder, "index"), join(this.top, ".git/index"));
    this.#state = { commit, loan: await lend(source, this, this.cache) };
    await this.#save(this.#state);
  }

  /** Changes the files from their last snapshot to `tree`, and leaves all else as it is. */
  async update(tree: string): Promise<void> {
    await this.#git.text(["read-tree", "--reset", "-u", tree]).catch(async (error: unknown) => {
      const { git, top } = this.repository.origin;
      if (!(await git.maybe(["config", "--get-regexp", "^remote\\..*\\.promisor$"]))) throw error;
      const cause = `${top} is a partial clone, and may lack files of this commit (${messageOf(error)})`;
      throw new InputError(`${cause}. Check the whole commit out once, as with "git sparse-checkout disable".`);
    });
  }

  /** What `install` would run, if the project has a way to install its dependencies. */
  async installCommand(): Promise<string | undefined> {
    return this.repository.installs.commandFor(await this.snapshot());
  }

  /**
   * Installs the dependencies that the manifests now name, with network, so that later commands and the gates have
   * them. Lock files are brought up to date; files that git ignores are cleared.
   */
  async install(signal?: AbortSignal): Promise<CommandResult> {
    const { result, tree } = await this.repository.installs.install(await this.snapshot(), signal);
    if (result.exitCode === 0) await this.reset(this.base, { tree, signal });
    return result;
  }

  remove(): Promise<void> {
    return this.#erase(this.#folder);
  }

  async #save(state: State | Resetting): Promise<void> {
    await writeFile(join(this.#folder, "state.new"), JSON.stringify(state));
    await rename(join(this.#folder, "state.new"), join(this.#folder, "state.json"));
  }

  #access(network: boolean, env?: Environment): Access {
    const { loan } = this.#state;
    const { objectFolders, lfsObjects } = this.repository.shape;
    return {
      writable: [this.top, this.cache],
      readable: [...objectFolders, ...(lfsObjects ? [lfsObjects] : []), ...loan.readable],
      scratch: this.scratch,
      network,
      env: { ...loan.env, ...(network ? {} : loan.offlineEnv), ...env },
    };
  }

  #erase(path: string): Promise<void> {
    const erase = (): Promise<void> => rm(path, { recursive: true, force: true });
    return erase().catch(() => this.#unlock().then(erase));
  }

  /** Tests leave read-only folders behind, which only root could delete as they are. */
  async #unlock(): Promise<void> {
    const access = { writable: [this.#folder] };
    await this.repository.options.sandbox.run("chmod -R u+rwX .", { cwd: this.#folder, access, timeoutMs: 60_000 });
  }
}
