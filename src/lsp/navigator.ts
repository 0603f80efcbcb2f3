import { extname } from "node:path";
import { isWithin } from "../base/contained-path.ts";
import { InputError } from "../base/errors.ts";
import { allowManyListeners } from "../base/signals.ts";
import { realOrNothing } from "../sandbox/toolchains.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import { Catalog } from "./catalog.ts";
import { Refused, ServerLost } from "./connection.ts";
import { reportOnEdit } from "./diagnostics.ts";
import { Inquiry, OutOfTime, TooEarly } from "./inquiry.ts";
import type { AskOptions, LanguageServerOptions, ServerStatus } from "./language-servers.ts";
import { answer } from "./operations.ts";
import type { Answer, Question } from "./questions.ts";
import { ServerPool } from "./server-pool.ts";
import { Sources } from "./sources.ts";

const MAX_FAULTS = 4;
const MAX_RESTARTS = 20;
/** A server drops what it is working on at each stage of loading. */
const MAX_EARLY_RESTARTS = 5;
/** How often a question is asked again because files changed under it. */
const MAX_REPEATS = 3;
const EDIT_TIMEOUT_MS = 10_000;

interface Watched {
  name: string;
  sources: Sources;
  /** One for each question under way. */
  stoppers: Set<(reason: unknown) => void>;
  idle?: NodeJS.Timeout;
}

/** Sees each question through: in step with the disk, within its deadline, and past any server that fails. */
export class Navigator {
  readonly #options: LanguageServerOptions;
  readonly #catalog: Catalog;
  readonly #pool: ServerPool;
  readonly #watched = new Map<string, Watched>();
  readonly #idleMs: number;

  constructor(options: LanguageServerOptions) {
    const { navigation } = options.settings;
    this.#options = options;
    this.#catalog = new Catalog(navigation, options.env);
    this.#idleMs = navigation.idle_seconds * 1000;
    this.#pool = new ServerPool({ maxServers: navigation.max_servers, idleMs: this.#idleMs, log: options.log });
  }

  get running(): (ServerStatus["running"][number] & { name: string })[] {
    return this.#pool.running.map(({ name, workspaceRoot, state }) => ({
      name,
      workspace: this.#watched.get(workspaceRoot)?.name ?? "",
      state,
    }));
  }

  async ask(workspace: Workspace, question: Question, how: AskOptions & { timeoutMs?: number }): Promise<Answer> {
    const watched = this.#watch(workspace);
    const timeoutMs = how.timeoutMs ?? this.#options.settings.navigation.timeout_seconds * 1000;
    const startedAt = performance.now();
    const [stop, stopWaiting] = [new AbortController(), new AbortController()];
    allowManyListeners(stop.signal, stopWaiting.signal);
    const giveUp = (reason: unknown): void => {
      stop.abort(reason);
      stopWaiting.abort(reason);
    };
    const cancel = (): void => giveUp(how.signal?.reason);
    // The last fifth of the time is kept for asking a server that is still not ready.
    const timers = [
      setTimeout(() => stopWaiting.abort(new OutOfTime()), timeoutMs * 0.8),
      setTimeout(() => giveUp(new OutOfTime()), timeoutMs),
    ];
    const told = new Set<string>();
    // A question may be asked several times over, and wait for the same server in each.
    const onWait = (what: string): void => {
      if (!told.has(what)) how.onWait?.(what);
      told.add(what);
    };
    watched.stoppers.add(giveUp);
    how.signal?.addEventListener("abort", cancel);
    try {
      how.signal?.throwIfAborted();
      const parts = { options: this.#options, catalog: this.#catalog, pool: this.#pool, sources: watched.sources };
      const limits = { signal: stop.signal, readySignal: stopWaiting.signal, onWait, startedAt };
      return await this.#persist(
        question,
        how.timeoutMs !== undefined,
        (mayBeEarly) => new Inquiry({ ...parts, ...limits, workspace, mayBeEarly }),
      );
    } finally {
      for (const timer of timers) clearTimeout(timer);
      how.signal?.removeEventListener("abort", cancel);
      watched.stoppers.delete(giveUp);
      if (watched.stoppers.size === 0 && this.#watched.get(workspace.root) === watched) {
        watched.idle = setTimeout(() => void this.stop(workspace.root), this.#idleMs).unref();
      }
    }
  }

  beforeEdit(workspace: Workspace, file: string, signal?: AbortSignal): Promise<() => Promise<string | undefined>> {
    const question: Question = { operation: "diagnostics", file };
    return reportOnEdit(async () => {
      if (!this.#catalog.languageOf(file)) return undefined;
      return this.ask(workspace, question, { signal, timeoutMs: EDIT_TIMEOUT_MS }).catch((error: unknown) => {
        if (!(error instanceof InputError || signal?.aborted)) this.#options.log.warn({ err: error }, "no diagnostics");
        return undefined;
      });
    });
  }

  async stop(root?: string): Promise<void> {
    for (const [path, { sources, idle, stoppers }] of this.#watched) {
      if (root !== undefined && path !== root) continue;
      for (const giveUp of stoppers) giveUp(new Error("The workspace's language servers were stopped. Ask again."));
      clearTimeout(idle);
      sources.close();
      this.#watched.delete(path);
    }
    await this.#pool.stop(root);
  }

  async #persist(question: Question, isHurried: boolean, begin: (mayBeEarly: boolean) => Inquiry): Promise<Answer> {
    const { operation } = question;
    let mayBeEarly = operation === "references";
    for (let faults = 0, restarts = 0, repeats = 0; ; ) {
      const inquiry = begin(mayBeEarly);
      let answered = false;
      try {
        await inquiry.catchUp();
        const found = await answer(inquiry, question);
        if (inquiry.isEarly && !found.locations?.length) throw new TooEarly();
        answered = true;
        if (!found.applied && (await inquiry.isOutdated())) {
          if (++repeats <= MAX_REPEATS) continue;
          inquiry.addGap("files kept changing while this was worked out");
        }
        return { operation, ...inquiry.verdict(), ...found };
      } catch (error) {
        if (error instanceof OutOfTime) {
          inquiry.missDeadline(isHurried);
          return { operation, ...inquiry.verdict(), locations: [] };
        }
        const isFault = error instanceof ServerLost && error.isFault;
        const isPassing = error instanceof ServerLost || (error instanceof Refused && error.isPassing);
        if (inquiry.isEarly && !inquiry.signal.aborted && (!isPassing || restarts >= MAX_EARLY_RESTARTS)) {
          mayBeEarly = false;
          continue;
        }
        if (!isPassing || ++restarts > MAX_RESTARTS) throw error;
        if (isFault && ++faults >= MAX_FAULTS) throw new Error(`${error.message}\n${inquiry.adviceOnFault()}`);
      } finally {
        this.#pool.release(inquiry, answered);
      }
    }
  }

  #watch({ name, root }: Workspace): Watched {
    const known = this.#watched.get(root);
    clearTimeout(known?.idle);
    if (known) return known;
    const catalog = this.#catalog;
    const data = realOrNothing(this.#options.settings.data_dir) ?? this.#options.settings.data_dir;
    const extensions = [...catalog.extensions, ...catalog.embeddingExtensions];
    const sources = new Sources(root, {
      extensions,
      matters: (path) => extensions.includes(extname(path)) || catalog.affectsServers(path) || path.endsWith("ignore"),
      excluded: data !== root && isWithin(root, data) ? data : undefined,
    });
    const watched = { name, sources, stoppers: new Set<(reason: unknown) => void>() };
    this.#watched.set(root, watched);
    return watched;
  }
}
