import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { readToken, tokenFileIn } from "../a2a/tokens.ts";
import { isWithin } from "../base/contained-path.ts";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { loadSettings, type SettingsSources, splitWorkspaceFlag } from "../config/load-settings.ts";
import type { TaskClient } from "../tasks/follow-task.ts";
import type { OpenWorker } from "../worker.ts";
import { writeCommandLog } from "./log-lines.ts";
import type { CommonOptions } from "./options.ts";

export interface Connection {
  client: TaskClient;
  /** Set unless --url was given. */
  worker?: OpenWorker;
  /** The workspace that the command is about, where one is known. */
  workspace: string | undefined;
}

/** Gives `use` a client of the worker at --url, or else of one in this process that runs no task but the client's. */
export async function withConnection<Result>(
  options: CommonOptions,
  use: (connection: Connection) => Promise<Result>,
  writeLog = writeCommandLog,
): Promise<Result> {
  if ((options.workspace?.length ?? 0) > 1) throw new InputError("Give --workspace once: a task has one workspace.");
  if (!options.url)
    return withWorker(options, (worker, workspace) => use({ client: worker.client(), worker, workspace }), writeLog);
  const { WebSocketTransport } = await import("../a2a/websocket-transport.ts");
  const url = socketUrl(options.url);
  // The official client's event streams stop at 4 MB an event, and a WebSocket's do not.
  const client = new WebSocketTransport(url.href, { token: tokenFor(url, options) });
  return use({ client, workspace: options.workspace?.[0] })
    .catch((error: unknown) => Promise.reject(withFix(error, url)))
    .finally(() => client.close());
}

function withFix(error: unknown, { host }: URL): unknown {
  const code = codeOf(error) ?? "";
  if (/^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH)$/.test(code))
    return new Error(`No worker answers at ${host} (${code}). Start one with codetether serve, or correct --url.`);
  if (!/ answered 401\b/.test(messageOf(error))) return error;
  return new InputError(
    `${messageOf(error)} Put the worker's token in CODETETHER_AUTH_TOKEN, or on its own machine give its --data-dir.`,
  );
}

export async function withWorker<Result>(
  options: CommonOptions,
  use: (worker: OpenWorker, workspace: string | undefined) => Promise<Result>,
  writeLog = writeCommandLog,
): Promise<Result> {
  const { openWorker } = await import("../worker.ts");
  const sources = sourcesOf(options);
  const { name, flag } = chooseWorkspace(options.workspace?.[0], sources);
  const worker = await openWorker({ ...sources, workspaces: flag ? [flag] : [], writeLog });
  await worker.recovery.failAbandoned();
  return use(worker, name).finally(() => worker.close(AbortSignal.abort()));
}

export function sourcesOf({ config, dataDir }: CommonOptions): SettingsSources {
  return { config, dataDir, env: process.env, cwd: process.cwd() };
}

/** A configured workspace by its name or by a folder in it; any other folder becomes a workspace for this command. */
function chooseWorkspace(given: string | undefined, sources: SettingsSources): { name: string; flag?: string } {
  const { workspaces } = loadSettings(sources);
  if (given && Object.hasOwn(workspaces, given)) return { name: given };
  const named = Object.keys(workspaces);
  const folder = resolve(sources.cwd, splitWorkspaceFlag(given ?? ".").folder);
  if (!existsSync(folder))
    throw new InputError(`--workspace: "${given}" is neither a folder nor one of ${named.join(", ")}.`);
  const roots = Object.entries(workspaces).flatMap(([name, { path }]) =>
    path && existsSync(path) ? { name, root: realpathSync(path) } : [],
  );
  const real = realpathSync(folder);
  const [around] = roots
    .filter(({ root }) => (given ? root === real : isWithin(root, real)))
    .sort((a, b) => b.root.length - a.root.length);
  if (around) return { name: around.name };
  if (!given && named.length === 1) return { name: String(named[0]) };
  if (!given) return { name: "" };
  const flag = given.includes("=") ? given : folder;
  const added = Object.entries(loadSettings({ ...sources, workspaces: [flag] }).workspaces).find(
    ([, { path }]) => path === folder,
  );
  return { name: added?.[0] ?? "", flag };
}

function socketUrl(given: string): URL {
  const text = given.includes("://") ? given : `http://${given}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(http|ws)s?:$/.test(url.protocol))
    throw new InputError(`--url: "${given}" is not a URL such as http://127.0.0.1:41241.`);
  url.protocol = url.protocol.replace("http", "ws");
  url.pathname = `${url.pathname.replace(/(\/a2a(\/ws)?)?\/?$/, "")}/a2a/ws`;
  return url;
}

/** The token in the data folder is this machine's worker's, so it is sent to no other machine. */
function tokenFor({ hostname }: URL, options: CommonOptions): string | undefined {
  const given = process.env.CODETETHER_AUTH_TOKEN?.trim();
  if (given || !/^(127(\.\d+){3}|localhost|\[::1\]|0\.0\.0\.0)$/.test(hostname)) return given;
  const file = tokenFileIn(loadSettings(sourcesOf(options)).data_dir);
  return existsSync(file) ? readToken(file) : undefined;
}
