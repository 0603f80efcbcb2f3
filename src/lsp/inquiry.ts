import { existsSync } from "node:fs";
import type { Location, LocationLink, ServerCapabilities } from "vscode-languageserver-protocol";
import { InputError } from "../base/errors.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import { type Catalog, projectOf } from "./catalog.ts";
import { Refused } from "./connection.ts";
import { type Spot, spotKey } from "./document.ts";
import type { LanguageServerOptions } from "./language-servers.ts";
import type { Answer, Place } from "./questions.ts";
import type { ServerPool } from "./server-pool.ts";
import type { ServerSpec } from "./server-spec.ts";
import { Session } from "./session.ts";
import type { Sources } from "./sources.ts";
import { startServer } from "./start-server.ts";
import { pathOf, uriOf } from "./uris.ts";

/** Longer lines, as in minified code, are cut down to the part around the place. */
const MAX_LINE_LENGTH = 400;
const CHEAP_REQUESTS = new Set(["definition", "hover", "documentSymbol"].map((name) => `textDocument/${name}`));

export class OutOfTime extends Error {
  override name = "OutOfTime";
}

/** What a server that is still loading has said can't be proven complete. */
export class TooEarly extends Error {
  override name = "TooEarly";
}

export interface InquiryParts {
  options: LanguageServerOptions;
  catalog: Catalog;
  pool: ServerPool;
  sources: Sources;
  workspace: Workspace;
  signal: AbortSignal;
  /** Fires a little before `signal`, when it is too late to wait any longer for a server to be ready. */
  readySignal: AbortSignal;
  onWait: ((what: string) => void) | undefined;
  startedAt: number;
  /** Whether servers that are still loading may be asked. */
  mayBeEarly: boolean;
}

export type Locations = Location | (Location | LocationLink)[] | null;

const isEmpty = (result: unknown): boolean => !result || (Array.isArray(result) && result.length === 0);

/** One attempt at a question: the servers that it holds, and every reason that it has found to doubt its answer. */
export class Inquiry {
  readonly sources: Sources;
  readonly catalog: Catalog;
  readonly workspace: Workspace;
  readonly signal: AbortSignal;
  /** Whether a server was asked while it was loading, so that the answer stands only if the text proves it. */
  isEarly = false;
  readonly #parts: InquiryParts;
  readonly #sessions = new Map<string, Promise<Session>>();
  readonly #used = new Set<Session>();
  readonly #gaps = new Set<string>();
  readonly #unconfirmed: Spot[] = [];
  #lastSpec: ServerSpec | undefined;
  #generation = 0;

  constructor(parts: InquiryParts) {
    ({ sources: this.sources, catalog: this.catalog, workspace: this.workspace, signal: this.signal } = parts);
    this.#parts = parts;
  }

  async catchUp(): Promise<void> {
    await this.sources.refresh();
    this.#generation = this.sources.generation;
  }

  async isOutdated(): Promise<boolean> {
    await this.sources.refresh();
    return this.sources.generation !== this.#generation;
  }

  projectOf(spec: ServerSpec, path: string): string {
    return this.sources.derived(`project ${spec.name} ${path}`, () => projectOf(spec, this.workspace.root, path));
  }

  /** The source files that hold the text. One that is too large to read is noted and left out. */
  async filesWith(...[text, match]: Parameters<Sources["filesWith"]>): Promise<string[]> {
    const { sources } = this;
    return (await sources.filesWith(text, match)).filter((path) => {
      const excess = sources.derived(`excess ${path}`, () => sources.excessOf(path));
      if (excess) this.addGap(excess);
      return !excess;
    });
  }

  /** The server for a file of the workspace, started if need be. */
  sessionFor(path: string): Promise<Session> {
    const { options, pool, sources, workspace, signal } = this.#parts;
    const { spec, program } = this.catalog.serverFor(path);
    const root = spec.searchesOpenProjects ? workspace.root : this.projectOf(spec, path);
    const key = [spec.name, workspace.root, root].join("\0");
    const start = async (failures: number): Promise<Session> => {
      const started = await startServer({ spec, program, workspace, root, sources }, options);
      // A server that was taken for hung may only be slow.
      const hungMs = options.settings.navigation.hung_seconds * 1000 * 2 ** Math.min(failures, 3);
      return new Session(spec, root, sources, started, hungMs);
    };
    let session = this.#sessions.get(key);
    if (!session) {
      this.#lastSpec = spec;
      session = pool.acquire({ key, workspaceRoot: workspace.root, start }, this, signal);
      this.#sessions.set(key, session);
    }
    return session;
  }

  asksEarly(session: Session): boolean {
    const asksEarly = this.#parts.mayBeEarly && session.spec.early !== undefined && !session.state.isReady;
    this.isEarly ||= asksEarly;
    return asksEarly;
  }

  /** Waits for the server's own word that it is ready, or else marks the answer as partial. */
  async untilReady(session: Session): Promise<void> {
    const isFirstUse = !this.#used.has(session);
    this.#used.add(session);
    if (session.isReady) return;
    const project = session.root === this.workspace.root ? "the workspace" : this.sources.nameOf(session.root);
    if (isFirstUse && !session.state.isReady)
      this.#parts.onWait?.(`Waiting for ${session.spec.name} to load ${project}`);
    const asksEarly = this.asksEarly(session);
    try {
      await session.connection.until(
        () => (asksEarly ? session.canAnswerEarly : session.isReady),
        this.#parts.readySignal,
      );
    } catch (error) {
      if (!(error instanceof OutOfTime)) throw error;
      this.addGap(`${session.spec.name} was still indexing at the deadline. Ask again later`);
    }
  }

  /** Asks once the server is ready. An empty answer is believed only from a server that can still give a full one. */
  async request<Result>(session: Session, method: string, params: object): Promise<Result> {
    await this.untilReady(session);
    const { connection, witness } = session;
    const generation = this.sources.generation;
    let result = await connection.request<Result>(method, params, this.signal);
    if (this.asksEarly(session) || this.isEarly) return result;
    // It began to load just as it was asked.
    if (!session.state.isReady && !this.#parts.readySignal.aborted) {
      await this.untilReady(session);
      result = await connection.request<Result>(method, params, this.signal);
    }
    session.missedDeadlines = 0;
    if (!isEmpty(result)) {
      if (CHEAP_REQUESTS.has(method) && generation === this.sources.generation) session.witness = { method, params };
    } else if (witness) {
      const again = await connection.request(witness.method, witness.params, this.signal).catch(unlessRefused);
      if (isEmpty(again) && session.witness === witness) connection.fail("stopped finding what it had found before");
    }
    if (connection.lost) throw connection.lost;
    return result;
  }

  /** A request about one spot of an open file. */
  requestAt<Result>(session: Session, method: string, spot: Spot, more: object = {}): Promise<Result> {
    session.files.open(spot.document.path);
    const textDocument = { uri: uriOf(spot.document.path) };
    return this.request(session, `textDocument/${method}`, {
      textDocument,
      position: session.positionOf(spot),
      ...more,
    });
  }

  /** Where the server says that the spot is declared, remembered until a file changes. Empty if it can't tell. */
  async definitionsOf(session: Session, spot: Spot): Promise<Spot[]> {
    const found = await this.remember(session, `definition ${spotKey(spot)}`, () =>
      this.requestAt<Locations>(session, "definition", spot).catch(unlessRefused),
    );
    return [found ?? []].flat().flatMap((location) => session.spotAt(...startOf(location)) ?? []);
  }

  async remember<Result>(session: Session, key: string, work: () => Promise<Result>): Promise<Result> {
    const { memo } = session;
    if (memo.has(key)) return memo.get(key) as Result;
    const result = await work();
    if (session.isReady && !this.isEarly && this.#generation === this.sources.generation) memo.set(key, result);
    return result;
  }

  require(session: Session, capability: keyof ServerCapabilities, operation: string): void {
    if (session.state.capabilities[capability]) return;
    throw new InputError(`${session.spec.name} does not support ${operation}. "references" may serve instead.`);
  }

  spots(session: Session, locations: Locations): Spot[] {
    return [locations ?? []].flat().flatMap((location) => this.spotAt(session, ...startOf(location)) ?? []);
  }

  /** Undefined, and noted, where the server names something that may not be shown. */
  spotAt(session: Session, ...[uri, position]: Parameters<Session["spotAt"]>): Spot | undefined {
    const spot = session.spotAt(uri, position);
    const path = spot ? undefined : pathOf(uri);
    // An index can outlast a file, and what is gone is rightly left out.
    if (!spot && (!path || existsSync(path)))
      this.addGap("results outside the workspace and its libraries are left out");
    return spot;
  }

  place({ document, offset }: Spot): Place {
    const { line, character } = document.positionAt(offset, "code-points");
    let text = document.lineText(line);
    if (text.length > MAX_LINE_LENGTH) {
      const from = Math.max(0, document.positionAt(offset, "utf-16").character - MAX_LINE_LENGTH / 2);
      text = `${from > 0 ? "…" : ""}${Buffer.from(text.slice(from, from + MAX_LINE_LENGTH))}…`;
    }
    const file = this.sources.nameOf(document.path);
    return {
      file,
      line: line + 1,
      column: character + 1,
      text,
      ...(this.sources.isExternal(document.path) && { external: true }),
    };
  }

  addGap(reason: string, unconfirmed: Spot[] = []): void {
    this.#gaps.add(reason);
    for (const spot of unconfirmed) this.#unconfirmed.push(spot);
  }

  /** Notes whatever keeps this server from knowing the whole project. */
  addGapsOf(session: Session): void {
    const { trouble } = session.state;
    if (session.launch.gap) this.addGap(session.launch.gap);
    if (trouble) this.addGap(`${session.spec.name} could not load all of the project: ${trouble}`);
  }

  get hasGaps(): boolean {
    return this.#gaps.size > 0;
  }

  verdict(): Pick<Answer, "completeness" | "reason" | "unconfirmed"> {
    if (!this.hasGaps) return { completeness: "complete" };
    const reason = [...this.#gaps].map((gap) => `${gap.replace(/\.$/, "")}.`).join(" ");
    const unconfirmed = inOrder(this.#unconfirmed.map((spot) => this.place(spot)));
    return { completeness: "partial", reason, ...(unconfirmed.length > 0 && { unconfirmed }) };
  }

  /** A server that is alive but answers nothing in time, again and again, is started afresh. */
  missDeadline(wasShort: boolean): void {
    const seconds = Math.round((performance.now() - this.#parts.startedAt) / 100) / 10;
    const name = this.#lastSpec?.name ?? "the search";
    this.addGap(
      `${name} was still working after ${seconds} s. Ask again${wasShort ? " later" : ", or raise navigation.timeout_seconds"}`,
    );
    for (const session of wasShort ? [] : this.#used) {
      if (session.isReady && ++session.missedDeadlines > 2) session.connection.fail("missed three deadlines running");
    }
  }

  adviceOnFault(): string {
    const install = this.#used.size === 0 && this.#lastSpec?.install;
    return install ? `It does not start. To install it: ${install}` : "It failed each time that it was restarted.";
  }
}

function startOf(location: Location | LocationLink): Parameters<Session["spotAt"]> {
  return "targetUri" in location
    ? [location.targetUri, location.targetSelectionRange.start]
    : [location.uri, location.range.start];
}

/** For a request where "no" may come as an error. */
export function unlessRefused(error: unknown): null {
  if (error instanceof Refused && !error.isPassing) return null;
  throw error;
}

/** The workspace's files first, by name and position, and each place once. */
export function inOrder<Item extends Place>(places: Item[]): Item[] {
  const byFile = (a: Place, b: Place): number => (a.file < b.file ? -1 : a.file > b.file ? 1 : 0);
  const compare = (a: Place, b: Place): number =>
    Number(a.external ?? 0) - Number(b.external ?? 0) || byFile(a, b) || a.line - b.line || a.column - b.column;
  return places
    .toSorted(compare)
    .filter((place, index, sorted) => index === 0 || compare(place, sorted[index - 1] as Place));
}
