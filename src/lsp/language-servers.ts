import type { Environment } from "../base/environment.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../config/settings.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import type { Navigator } from "./navigator.ts";
import type { Answer, Question } from "./questions.ts";

export interface LanguageServerOptions {
  settings: Settings;
  env: Environment;
  sandbox: Sandbox;
  log: Log;
}

export interface AskOptions {
  signal?: AbortSignal | undefined;
  /** Told when the answer has to wait for a server to load its project. */
  onWait?(what: string): void;
}

export interface ServerStatus {
  name: string;
  extensions: string[];
  /** How to get it, if it is not installed. */
  install?: string;
  running: { workspace: string; state: "starting" | "loading" | "busy" | "ready" }[];
}

export interface LanguageServers {
  /** Every server that is set up, with its processes for these workspaces. Starts nothing. */
  status(workspaces: readonly string[]): Promise<ServerStatus[]>;
  /** Answers in full, or says why the answer is partial. Throws an `InputError` where the question is at fault. */
  ask(workspace: Workspace, question: Question, options?: AskOptions): Promise<Answer>;
  /**
   * Call it before a file is written, and its result afterwards for the errors and warnings that the edit added, as
   * text for a model. That is undefined if there surely are none, or if no server takes the file. Neither call throws.
   */
  beforeEdit(workspace: Workspace, path: string, signal?: AbortSignal): Promise<() => Promise<string | undefined>>;
  /** Stops the servers of the workspace with this root, such as a worktree that is about to go. */
  stopFor(root: string): Promise<void>;
  close(): Promise<void>;
}

/** Loads and starts nothing until the first question. */
export function createLanguageServers(options: LanguageServerOptions): LanguageServers {
  let loaded: Navigator | undefined;
  let closed = false;
  const load = lazy(async () => new (await import("./navigator.ts")).Navigator(options));
  const navigator = async (): Promise<Navigator> => {
    loaded = await load();
    if (closed) throw new Error("The language servers have been shut down.");
    return loaded;
  };
  const catalog = lazy(
    async () => new (await import("./catalog.ts")).Catalog(options.settings.navigation, options.env),
  );
  return {
    async status(workspaces): Promise<ServerStatus[]> {
      const running = loaded?.running.filter(({ workspace }) => workspaces.includes(workspace)) ?? [];
      return (await catalog()).servers.map((server) => ({
        ...server,
        running: running
          .filter(({ name }) => name === server.name)
          .map(({ workspace, state }) => ({ workspace, state })),
      }));
    },
    ask: async (workspace, question, how = {}) => (await navigator()).ask(workspace, question, how),
    beforeEdit: (workspace, path, signal) =>
      navigator().then(
        (ready) => ready.beforeEdit(workspace, path, signal),
        () => async () => undefined,
      ),
    stopFor: async (root) => loaded?.stop(root),
    close: async () => {
      closed = true;
      await loaded?.stop();
    },
  };
}
