import { execFileSync } from "node:child_process";
import { createLog } from "../../src/base/log.ts";
import { Redactor } from "../../src/base/redactor.ts";
import { loadSettings } from "../../src/config/load-settings.ts";
import type { SettingsInput } from "../../src/config/settings.ts";
import { createSandbox } from "../../src/sandbox/sandbox.ts";
import { Workspaces } from "../../src/workspace/workspaces.ts";
import { tempFolder, writeFiles } from "./temp-folder.ts";

const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];

/** A repository on `main` with the given files committed, removed when the test ends. */
export function gitRepo(files: Record<string, string | Uint8Array>) {
  const root = tempFolder();
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) =>
    execFileSync("git", [...identity, ...args], { cwd: root, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  const commit = (changed: Record<string, string | Uint8Array>, message = "Change") => {
    writeFiles(root, changed);
    git("add", "-A");
    git("commit", "-q", "--allow-empty", "-m", message);
    return git("rev-parse", "HEAD");
  };
  git("init", "-q", "-b", "main");
  commit(files, "Start");
  return { root, git, commit };
}

/** A real sandbox and workspaces over one folder, without a worker. */
export async function workspaceServices(root: string, given: SettingsInput = {}, env = process.env) {
  const written = { data_dir: tempFolder(), ...given };
  const workspaceSettings = { ...given.workspaces, app: { path: root, ...given.workspaces?.app } };
  const settings = loadSettings({ settings: { ...written, workspaces: workspaceSettings }, env: {}, cwd: root });
  const log = createLog({ level: "silent", redactor: new Redactor(), write: () => {} });
  const sandbox = createSandbox({ settings, env, log });
  const workspaces = new Workspaces({ settings, env, sandbox, log });
  const workspace = await workspaces.forTask({ caller: { name: "test" }, input: { workspace: "app" } });
  return { settings, env, log, sandbox, workspaces, workspace };
}

/** A worktree of the folder's HEAD, with all that `workspaceServices` gives. */
export async function worktreeOf(root: string, given: SettingsInput = {}, env = process.env) {
  const services = await workspaceServices(root, given, env);
  const repository = await services.workspaces.repository(services.workspace, `${services.settings.data_dir}/task`);
  const worktree = await repository.worktree("main", (await repository.head()).commit);
  const sh = (command: string) => worktree.run(command, { timeoutMs: 120_000 });
  return { ...services, repository, worktree, sh };
}
