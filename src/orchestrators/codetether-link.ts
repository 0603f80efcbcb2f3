import { setTimeout as sleep } from "node:timers/promises";
import { mayUse } from "../base/caller.ts";
import { messageOf } from "../base/errors.ts";
import { timeOrderedId } from "../base/ids.ts";
import { Claims } from "../store/claims.ts";
import type { ClaimRow } from "../store/tables.ts";
import { CodetetherApi, type RemoteTask } from "./codetether-api.ts";
import { Claim, type ClaimBody } from "./codetether-claim.ts";
import type { Attempt, Link, LinkContext } from "./link.ts";

/** What the server calls a task that belongs to no codebase. */
const ANYWHERE = ["global", "__pending__", ""];

/** Its word for a worker that is long-lived, which its tasks ask for by default. */
const PERSISTENT = "persistent";

/** Claims the CodeTether orchestrator's tasks while there is room, and sees each through as one of ours. */
export class CodetetherLink implements Link {
  readonly #context: LinkContext;
  readonly #api: CodetetherApi;
  readonly #claims: Claims;
  /** Our workspaces, by the server's names for them. */
  readonly #workspaces: Map<string, string>;
  readonly #offered = new Map<string, RemoteTask>();
  readonly #inHand = new Map<string, { claim: Claim; seen: Promise<void> }>();
  #claiming: Promise<void> = Promise.resolve();

  constructor(context: LinkContext) {
    const { settings, orchestrator, caller, store } = context;
    this.#context = context;
    this.#api = new CodetetherApi(context);
    this.#claims = new Claims(store.db, orchestrator.name);
    const named = [
      ...Object.keys(settings.workspaces).map((name) => [name, name] as const),
      ...Object.entries(orchestrator.codebases),
    ];
    this.#workspaces = new Map(named.filter(([, name]) => mayUse(caller.workspaces, name)));
  }

  async hold({ headers, onUp }: Attempt): Promise<void> {
    const { skills, caller } = this.#context;
    this.#api.http.headers = headers;
    const ready = (await skills.readiness(caller)).flatMap(({ skill, missing }) => (missing ? [] : skill.id));
    const capabilities = [PERSISTENT, ...ready];
    const codebases = [...this.#workspaces.keys()].filter((name) => /^[!-~]+$/.test(name));
    await this.#api.register(capabilities, codebases);

    const ended = new AbortController();
    const stop = (): void => ended.abort();
    this.#context.signal.addEventListener("abort", stop);
    try {
      const events = this.#api.events(capabilities, codebases, ended.signal);
      // The server takes no claim from a worker until its stream is open.
      this.#consider((await events.next()).value);
      onUp();
      await Promise.race([this.#listen(events), this.#beat(ended.signal)]);
    } finally {
      this.#context.signal.removeEventListener("abort", stop);
      stop();
    }
  }

  /** Gives the results of the tasks that ended during the drain time to arrive. */
  async leave(): Promise<void> {
    await Promise.all([...this.#inHand.values()].map(({ claim, seen }) => (claim.isAtWork ? undefined : seen)));
  }

  async #listen(events: AsyncIterable<RemoteTask | undefined>): Promise<void> {
    for await (const task of events) this.#consider(task);
  }

  async #beat(signal: AbortSignal): Promise<void> {
    for (;;) {
      // Those that a restart, an outage or another replica's death left unfinished.
      for (const row of await this.#claims.list()) this.#take(row);
      for (const task of await this.#api.pending()) this.#consider(task);
      await sleep(this.#context.orchestrator.refresh_seconds * 1000, undefined, { signal });
      await this.#api.heartbeat(this.#atWork().length);
      for (const claim of this.#atWork()) await claim.cancelIfWithdrawn();
    }
  }

  #atWork(): Claim[] {
    return [...this.#inHand.values()]
      .map(({ claim }) => claim)
      .filter(({ isAtWork, row }) => isAtWork && row.machine === this.#context.store.machine);
  }

  #consider(task?: RemoteTask): void {
    if (task && this.#isForUs(task) && !this.#inHand.has(task.id)) this.#offered.set(task.id, task);
    if (this.#offered.size > 0) this.#claiming = this.#claiming.then(() => this.#claimSome()).catch(this.#note);
  }

  #isForUs(task: RemoteTask): boolean {
    return (
      task.agent_type !== "clone_repo" &&
      (ANYWHERE.includes(codebaseOf(task)) || this.#workspaces.has(codebaseOf(task)))
    );
  }

  async #claimSome(): Promise<void> {
    const { settings, store, capacity, signal } = this.#context;
    while (!signal.aborted) {
      const atWork = this.#atWork();
      const notStarted = atWork.filter(({ view }) => view?.status.event.state !== "WORKING");
      if (atWork.length >= settings.worker.concurrency || notStarted.length >= capacity()) return;
      const [offer] = [...this.#offered.values()].sort((a, b) => b.priority - a.priority);
      if (!offer) return;
      this.#offered.delete(offer.id);
      // Some announcements leave out the prompt, and any may be stale.
      const task = (await this.#api.task(offer.id)) ?? offer;
      if (!task.prompt || !this.#isForUs(task) || !["pending", "queued"].includes(task.status ?? "pending")) continue;
      const body: ClaimBody = { task, workspace: this.#workspaces.get(codebaseOf(task)) };
      // On disk before the server hears of it, so that no crash leaves a claimed task that nobody knows of.
      const row = await this.#claims.add({
        message_id: timeOrderedId(),
        remote_id: task.id,
        machine: store.machine,
        body: JSON.stringify(body),
      });
      if (row) this.#take(row);
    }
  }

  #take(row: ClaimRow): void {
    if (this.#inHand.has(row.remote_id)) return;
    const claim = new Claim(row, this.#context, this.#api, this.#claims);
    const seen = claim
      .see(() => this.#consider())
      .catch(this.#note)
      .then(() => {
        this.#inHand.delete(row.remote_id);
        this.#consider();
      });
    this.#inHand.set(row.remote_id, { claim, seen });
  }

  readonly #note = (error: unknown): void => {
    const { log, orchestrator, signal } = this.#context;
    if (!signal.aborted)
      log.warn({ orchestrator: orchestrator.name }, `A claimed task will be taken up again: ${messageOf(error)}`);
  };
}

function codebaseOf({ codebase_id, workspace_id }: RemoteTask): string {
  return codebase_id ?? workspace_id ?? "";
}
