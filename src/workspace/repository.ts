import { randomUUID } from "node:crypto";
import { mkdir, readFile, realpath, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { InputError, messageOf } from "../base/errors.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { homeOf, realOrNothing } from "../sandbox/toolchains.ts";
import { Branches } from "./branches.ts";
import { Git } from "./git.ts";
import { type GitFolderShape, writeGitFolder } from "./git-folder.ts";
import { Installs } from "./installs.ts";
import { RemoteBranches } from "./remote-branches.ts";
import type { Workspace } from "./workspaces.ts";
import { type Reset, Worktree } from "./worktree.ts";

export interface RepositoryOptions {
  workspace: Workspace;
  folder: string;
  dataDir: string;
  env: Environment;
  sandbox: Sandbox;
}

export interface FileChange {
  /** From the top of the repository. */
  path: string;
  status: "added" | "modified" | "deleted";
  before: TreeEntry | undefined;
  after: TreeEntry | undefined;
}

export interface TreeEntry {
  mode: string;
  id: string;
}

const LISTINGS_KEPT = 8;

/** The user's repository, as far as the worker needs to know it. */
interface Origin {
  git: Git;
  top: string;
  gitDir: string;
  prefix: string;
  identity: Environment;
}

/**
 * One task's view of a git repository. It borrows the user's objects and keeps its own in the task's folder, so the
 * user's `.git` learns of nothing until `publish`.
 */
export class Repository {
  readonly branches: Branches;
  /** Where stories land: at the url, for a workspace that has one and no path. Else the same as `branches`. */
  readonly runBranches: Branches;
  readonly installs: Installs;
  /** The workspace's folder from the top of the repository: empty, or ending in a slash. */
  readonly prefix: string;
  /** Of the commits made here. */
  readonly #trees = new Map<string, string>();
  readonly #listings = new Map<string, Promise<Map<string, TreeEntry>>>();

  private constructor(
    readonly options: RepositoryOptions,
    readonly origin: Origin,
    readonly git: Git,
    /** What a git folder needs in order to read every commit that this one can. */
    readonly shape: GitFolderShape,
  ) {
    this.branches = new Branches(origin.git, origin.gitDir);
    const { path, url } = options.workspace.settings;
    this.runBranches = url && !path ? new RemoteBranches(origin.git, origin.gitDir, url) : this.branches;
    this.installs = new Installs(this);
    this.prefix = origin.prefix;
  }

  static async open(given: RepositoryOptions): Promise<Repository> {
    await mkdir(given.folder, { recursive: true });
    const options = { ...given, folder: await realpath(given.folder) };
    const [{ origin, format }, ownExcludes] = await Promise.all([findOrigin(options), usersExcludes(options)]);
    const optional = (file: string): Promise<string> => readFile(join(origin.gitDir, file), "utf8").catch(() => "");
    const objects = join(origin.gitDir, "objects");
    const borrowed = (await optional("objects/info/alternates")).split("\n").filter((line) => /^[^#]/.test(line));
    const shape = {
      format,
      objectFolders: [objects, ...borrowed.map((line) => resolve(objects, line))],
      lfsObjects: realOrNothing(join(origin.gitDir, "lfs/objects")),
      shallow: await optional("shallow"),
      excludes: [
        ownExcludes,
        await optional("info/exclude"),
        ...(options.workspace.settings.lend ?? []).map((path) => `/${origin.prefix}${path}`),
      ],
    };
    const store = join(options.folder, "store.git");
    writeGitFolder(store, shape);
    const git = Git.isolated(store, options.env);
    return new Repository(options, origin, git, {
      ...shape,
      objectFolders: [join(store, "objects"), ...shape.objectFolders],
    });
  }

  /** The commit that a name stands for in the user's repository. */
  resolve(name: string): Promise<string | undefined> {
    return this.origin.git.maybe(["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);
  }

  /** The commit that the user has checked out, and its branch. */
  async head(): Promise<{ commit: string; branch: string | undefined }> {
    const [commit, branch] = await Promise.all([
      this.resolve("HEAD"),
      this.origin.git.maybe(["symbolic-ref", "--quiet", "--short", "HEAD"]),
    ]);
    if (!commit) throw new InputError(`${this.origin.top} has no commit yet. Commit the project first.`);
    return { commit, branch };
  }

  /** Whether the user's git ignores a file that is not committed, by its path from the top. */
  async ignores(path: string): Promise<boolean> {
    return (await this.origin.git.maybe(["check-ignore", "--quiet", "--", join(this.origin.top, path)])) !== undefined;
  }

  /** Checks `commit` out under that name. One that is already there, as after a restart, is returned as it stands. */
  worktree(name: string, commit: string, signal?: AbortSignal): Promise<Worktree> {
    return Worktree.open(this, join(this.options.folder, "trees", encodeURIComponent(name)), commit, signal);
  }

  /** A clean checkout of `commit` under that name. One that is already there is reset, which is quicker than a new one. */
  async cleanWorktree(name: string, commit: string, how: Reset): Promise<Worktree> {
    const worktree = await this.worktree(name, commit, how.signal);
    if (!worktree.isNew) await worktree.reset(commit, how);
    return worktree;
  }

  async commit(tree: string, parent: string, message: string): Promise<string> {
    const input = `${message.replaceAll("\0", "").trim()}\n`;
    const commit = await this.git.text(["commit-tree", tree, "-p", parent], { input, env: this.origin.identity });
    this.#trees.set(commit, tree);
    return commit;
  }

  async treeOf(commit: string): Promise<string> {
    return this.#trees.get(commit) ?? this.git.text(["rev-parse", `${commit}^{tree}`]);
  }

  /** The latest commit that both have. */
  mergeBase(one: string, other: string): Promise<string | undefined> {
    return this.git.maybe(["merge-base", one, other]);
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (await this.git.maybe(["merge-base", "--is-ancestor", ancestor, commit])) !== undefined;
  }

  /** The latest commits on the first-parent line of `commit`, newest first. */
  async log(commit: string, count: number): Promise<{ commit: string; message: string }[]> {
    const entries = await this.git.list(["log", "-z", "--first-parent", `-n${count}`, "--format=%H%B", commit, "--"]);
    return entries.map((entry) => ({ commit: entry.slice(0, commit.length), message: entry.slice(commit.length) }));
  }

  /** A unified diff between commits or trees that `git apply` takes. */
  async diff(from: string, to: string, { binary = true } = {}): Promise<string> {
    const style = ["-p", "-M", "--no-ext-diff", "--no-textconv", ...(binary ? ["--binary"] : [])];
    return (await this.git.bytes(["diff-tree", "-r", ...style, from, to])).toString();
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    const fields = await this.git.list(["diff-tree", "-r", "-z", "--no-renames", from, to]);
    return Array.from({ length: fields.length / 2 }, (_, index) => {
      const [oldMode = "", newMode = "", oldId = "", newId = ""] = fields[2 * index]?.slice(1).split(" ") ?? [];
      const before = Number(oldMode) ? { mode: oldMode, id: oldId } : undefined;
      const after = Number(newMode) ? { mode: newMode, id: newId } : undefined;
      const status = before && after ? "modified" : after ? "added" : "deleted";
      return { path: fields[2 * index + 1] ?? "", status, before, after };
    });
  }

  /** Every file of a commit or tree, by its path from the top. */
  files(commitOrTree: string): Promise<ReadonlyMap<string, TreeEntry>> {
    const tree = this.#trees.get(commitOrTree) ?? commitOrTree;
    const listing = this.#listings.get(tree) ?? this.#list(tree);
    this.#listings.delete(tree);
    this.#listings.set(tree, listing);
    const [oldest = ""] = this.#listings.keys();
    if (this.#listings.size > LISTINGS_KEPT) this.#listings.delete(oldest);
    return listing;
  }

  async #list(tree: string): Promise<Map<string, TreeEntry>> {
    // A task's trees differ in few files, so the rest of a listing is copied from the last.
    const [last, listing] = [...this.#listings].at(-1) ?? [];
    const known = await listing?.catch(() => undefined);
    if (last && known) return changed(known, await this.changes(last, tree));

    const lines = await this.git.list(["ls-tree", "-r", "-z", tree]);
    return new Map(
      lines.map((line) => {
        const tab = line.indexOf("\t");
        return [line.slice(tab + 1), { mode: line.slice(0, 6), id: line.slice(line.lastIndexOf(" ", tab) + 1, tab) }];
      }),
    );
  }

  /** The text of each blob, named by its id or as `COMMIT:PATH`; nothing for one that does not exist. */
  async read(names: readonly string[]): Promise<(string | undefined)[]> {
    if (names.length === 0) return [];
    const input = names.map((name) => `${name.replaceAll("\n", "?")}\n`).join("");
    const output = await this.git.bytes(["cat-file", "--batch"], { input });
    let position = 0;
    return names.map(() => {
      const start = output.indexOf("\n", position) + 1;
      const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)\n$/.exec(output.toString("utf8", position, start)) ?? [];
      position = size ? start + Number(size) + 1 : start;
      return type === "blob" ? output.toString("utf8", start, position - 1) : undefined;
    });
  }

  /** A tree like `tree`, with these paths given new text, another entry, or (for nothing) removed. */
  async edit(tree: string, edits: ReadonlyMap<string, string | TreeEntry | undefined>): Promise<string> {
    const lines = await Promise.all(
      [...edits].map(async ([path, content]) => {
        if (content === undefined) return `0 ${"0".repeat(tree.length)}\t${path}\0`;
        if (typeof content !== "string") return `${content.mode} ${content.id}\t${path}\0`;
        const mode = content.startsWith("#!") ? "100755" : "100644";
        return `${mode} ${await this.git.text(["hash-object", "-w", "--stdin"], { input: content })}\t${path}\0`;
      }),
    );
    return this.#inSpareIndex(tree, (env) =>
      this.git.text(["update-index", "--add", "--replace", "-z", "--index-info"], { input: lines.join(""), env }),
    );
  }

  /** The tree that results from making the change `from`..`to` on top of `onto`; nothing if they conflict. */
  async replay({ from, to, onto }: { from: string; to: string; onto: string }): Promise<string | undefined> {
    const input = await this.git.bytes(["diff-tree", "-r", "-p", "--binary", "--full-index", from, to]);
    return this.applyPatch(input, onto);
  }

  /** The tree that results from applying a unified diff to `onto`; nothing if it does not apply. */
  async applyPatch(input: string | Buffer, onto: string): Promise<string | undefined> {
    const apply = ["apply", "--cached", "--3way", "--whitespace=nowarn"];
    let applied = true;
    const tree = this.#inSpareIndex(onto, async (env) => {
      applied = input.length === 0 || (await this.git.maybe(apply, { input, env })) !== undefined;
      if (!applied) await this.git.text(["read-tree", onto], { env });
    });
    return tree.then((id) => (applied ? id : undefined));
  }

  /**
   * Copies `commit` into the user's repository and points a branch at it. Throws `BranchRefused` for a branch that the
   * worker didn't create, that is checked out, or that is no longer at `expected` (null: that exists).
   */
  async publish(branch: string, commit: string, expected?: string | null, branches = this.branches): Promise<void> {
    const known = expected ?? (await this.resolve("HEAD"));
    const input = `${commit}\n${known ? `^${known}\n` : ""}`;
    const pack = await this.git.bytes(["pack-objects", "--revs", "--local", "--stdout", "--quiet"], { input });
    await this.origin.git.bytes(["unpack-objects", "-q"], { input: pack });
    await branches.move(branch, commit, expected);
  }

  async #inSpareIndex(tree: string, change: (env: Environment) => Promise<unknown>): Promise<string> {
    const env = { GIT_INDEX_FILE: join(this.options.folder, `index-${randomUUID()}`) };
    try {
      await this.git.text(["read-tree", tree], { env });
      await change(env);
      return await this.git.text(["write-tree", "--missing-ok"], { env });
    } finally {
      await rm(env.GIT_INDEX_FILE, { force: true });
    }
  }
}

function changed(listing: ReadonlyMap<string, TreeEntry>, changes: FileChange[]): Map<string, TreeEntry> {
  const files = new Map(listing);
  for (const { path, after } of changes) {
    if (after) files.set(path, after);
    else files.delete(path);
  }
  return changes.some(({ status }) => status === "added")
    ? new Map([...files].sort(([a], [b]) => (a < b ? -1 : 1)))
    : files;
}

/** What the user's git ignores in every repository. */
async function usersExcludes({ workspace, env }: RepositoryOptions): Promise<string> {
  const named = await Git.asUser(workspace.root, env).maybe(["config", "--path", "core.excludesFile"]);
  const usual = join(env.XDG_CONFIG_HOME || join(homeOf(env), ".config"), "git/ignore");
  return readFile(resolve(workspace.root, named ?? usual), "utf8").catch(() => "");
}

async function findOrigin({ workspace, env }: RepositoryOptions): Promise<{ origin: Origin; format: string }> {
  const git = Git.asUser(workspace.root, env);
  const questions = ["--show-toplevel", "--git-common-dir", "--show-object-format", "--show-prefix"];
  const [facts, name, email] = await Promise.all([
    git.text(["rev-parse", ...questions]).catch((error: unknown) => {
      const problem = `Workspace "${workspace.name}" must be a git repository (${messageOf(error)})`;
      throw new InputError(`${problem}. Run "git init" in ${workspace.root} and commit the project.`);
    }),
    git.maybe(["config", "user.name"]),
    git.maybe(["config", "user.email"]),
  ]);
  const [top = "", gitDir = "", format = "sha1", prefix = ""] = facts.split("\n");
  const identity = {
    GIT_AUTHOR_NAME: name || "codetether",
    GIT_AUTHOR_EMAIL: email || "codetether@localhost",
    GIT_COMMITTER_NAME: "codetether",
    GIT_COMMITTER_EMAIL: "codetether@localhost",
  };
  return { origin: { git, top, gitDir: await realpath(resolve(workspace.root, gitDir)), prefix, identity }, format };
}
