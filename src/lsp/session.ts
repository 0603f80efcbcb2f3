import { basename, extname } from "node:path";
import type { ClientCapabilities, InitializeResult, Position } from "vscode-languageserver-protocol";
import { isWithin } from "../base/contained-path.ts";
import type { Checker } from "./checker.ts";
import { Connection, type ServerProcess } from "./connection.ts";
import type { Document, Spot } from "./document.ts";
import { OpenFiles } from "./open-files.ts";
import type { Launch, ServerSpec } from "./server-spec.ts";
import { ServerState } from "./server-state.ts";
import type { Changes, Sources } from "./sources.ts";
import { pathOf, uriOf } from "./uris.ts";
import type { Change } from "./workspace-files.ts";

/** More changes than this at once, as after a checkout, are quicker to load afresh than to send one by one. */
const MAX_SENT_CHANGES = 30;
const MAX_OPEN_FILES = 1000;
const FILE_EVENTS = { created: 1, changed: 2, deleted: 3 };
const everyKind = (count: number): { valueSet: 1[] } => ({
  valueSet: Array.from({ length: count }, (_, index) => (index + 1) as 1),
});
const MARKUP = ["markdown" as const, "plaintext" as const];

const CAPABILITIES: ClientCapabilities = {
  general: { positionEncodings: ["utf-16"] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    didChangeWatchedFiles: { dynamicRegistration: true },
    symbol: { symbolKind: everyKind(26) },
    workspaceEdit: { documentChanges: true, resourceOperations: ["create", "rename", "delete"] },
  },
  textDocument: {
    hover: { contentFormat: MARKUP },
    completion: { completionItemKind: everyKind(25) },
    signatureHelp: {
      signatureInformation: { activeParameterSupport: true, parameterInformation: { labelOffsetSupport: true } },
    },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true, symbolKind: everyKind(26) },
    callHierarchy: {},
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
  },
  experimental: { serverStatusNotification: true },
};

export interface Started {
  process: ServerProcess;
  launch: Launch;
  checker: Checker;
  /** Whether the server could have read a file, so that we may quote it. */
  canSee(path: string): boolean;
}

/** One running server, kept in step with the files of its project. */
export class Session {
  readonly spec: ServerSpec;
  readonly root: string;
  readonly state: ServerState;
  readonly connection: Connection;
  readonly launch: Launch;
  readonly files: OpenFiles;
  readonly checker: Checker;
  readonly initialized: Promise<void>;
  /** Answers that hold until a file changes, which puts a new map here. */
  memo = new Map<string, unknown>();
  /** A cheap request that last had an answer. If it has none while no file has changed, the server is hollow. */
  witness: { method: string; params: object } | undefined;
  missedDeadlines = 0;
  /** Whether files other than code have come or gone since it started. */
  hasMissedFiles = false;
  readonly #sources: Sources;
  readonly #canSee: Started["canSee"];
  #isInitialized = false;

  constructor(spec: ServerSpec, root: string, sources: Sources, started: Started, hungMs: number) {
    this.spec = spec;
    this.root = root;
    this.launch = started.launch;
    this.checker = started.checker;
    this.#sources = sources;
    this.#canSee = started.canSee;
    this.state = new ServerState(spec, started.launch);
    this.connection = new Connection(spec.name, started.process, hungMs, {
      onRequest: (method, params) => this.state.onRequest(method, params),
      onNotification: (method, params) => {
        this.state.onNotification(method, params);
        if (this.state.isHollow) this.connection.fail("lost the process behind it");
      },
    });
    this.files = new OpenFiles(spec, this.connection, (path) => this.#textOf(path));
    void this.connection.ended.then(
      sources.onChange((changes, others) => {
        this.#followData(others);
        this.#follow(changes);
      }),
    );
    void this.connection.ended.then(() => this.checker.reset());
    this.initialized = this.#initialize();
  }

  /** Whether its index holds the project and every open file. */
  get isReady(): boolean {
    return this.state.isReady && this.#hasIndexedOpenFiles;
  }

  /** Whether it can answer about the open files, although it may still be loading the rest. */
  get canAnswerEarly(): boolean {
    const after = this.spec.early?.after;
    return this.isReady || ((!after || this.state.hasFinished(after)) && this.#hasIndexedOpenFiles);
  }

  /** Whether loading the project will take in this file. */
  willIndex(path: string): boolean {
    return this.launch.compiled?.has(path) !== false || this.spec.compilesOpenFiles?.headers.test(path) === true;
  }

  /** Closes the files that were used longest ago. Call it only between questions. */
  trim(): void {
    if (this.isReady) this.files.trim(this.launch.maxOpenFiles ?? MAX_OPEN_FILES);
  }

  positionOf({ document, offset }: Spot): Position {
    const { line, character } = document.positionAt(offset, this.spec.columns ?? "utf-16");
    return { line, character: character + this.#bomColumns(document, line) };
  }

  offsetOf(document: Document, { line, character }: Position): number {
    const position = { line, character: Math.max(0, character - this.#bomColumns(document, line)) };
    return document.offsetAt(position, this.spec.columns ?? "utf-16");
  }

  /** Undefined for a file that is gone, or that the server had no business naming. */
  documentAt(uri: string): Document | undefined {
    const path = this.#sources.derived(uri, () => pathOf(uri));
    return path ? this.#sources.read(path, this.#canSee) : undefined;
  }

  spotAt(uri: string, position: Position): Spot | undefined {
    const document = this.documentAt(uri);
    return document && { document, offset: this.offsetOf(document, position) };
  }

  get #hasIndexedOpenFiles(): boolean {
    const { published } = this.state;
    return (
      !this.spec.compilesOpenFiles || this.files.every((path, version) => published.get(path)?.version === version)
    );
  }

  #bomColumns(document: Document, line: number): number {
    return line === 0 && document.hasBom && this.spec.countsBom ? 1 : 0;
  }

  #textOf(path: string): string | undefined {
    const document = this.#sources.read(path, this.#canSee);
    if (document?.path !== path) return undefined;
    return this.spec.countsBom ? document.content : document.text;
  }

  async #initialize(): Promise<void> {
    const uri = uriOf(this.root);
    const { capabilities } = await this.connection.request<InitializeResult>("initialize", {
      // Our process id means nothing in a sandbox. A server ends when its input does.
      processId: null,
      clientInfo: { name: "codetether-worker" },
      rootUri: uri,
      workspaceFolders: [{ uri, name: basename(this.root) }],
      capabilities: CAPABILITIES,
      initializationOptions: this.launch.initializationOptions,
    });
    Object.assign(this.state.capabilities, capabilities);
    this.#isInitialized = true;
    this.connection.notify("initialized", {});
  }

  #followData(all: Changes): void {
    this.hasMissedFiles ||= [...all.values()].some((how) => how !== "changed");
    const changes = [...all].filter(([path]) => this.spec.dataFiles?.test(path));
    if (changes.length === 0 || this.connection.lost) return;
    this.memo = new Map();
    this.witness = undefined;
    if (this.launch.checker) this.checker.expire();
    else if (!this.spec.followsFileEvents) void this.connection.stop();
    else if (this.#isInitialized) this.#notify(changes);
  }

  #follow(all: Changes): void {
    const { spec } = this;
    const changes = [...all].filter(([path]) => extname(path) in spec.languages || spec.restartOn.test(path));
    if (changes.length === 0 || this.connection.lost) return;
    this.memo = new Map();
    this.checker.reset();
    this.witness = undefined;
    const needsRestart =
      !this.#isInitialized ||
      changes.some(([path]) => spec.restartOn.test(path)) ||
      (spec.missesNewFiles && changes.some(([, how]) => how === "created")) ||
      (!spec.followsFileEvents && (changes.length > MAX_SENT_CHANGES || changes.some(([, how]) => how === "deleted")));
    try {
      if (needsRestart) void this.connection.stop();
      else this.#send(changes);
    } catch {
      // A file that can't be read now is reported by the question that needs it.
      void this.connection.stop();
    }
  }

  #notify(changes: [string, Change][]): void {
    this.connection.notify("workspace/didChangeWatchedFiles", {
      changes: changes.map(([path, how]) => ({ uri: uriOf(path), type: FILE_EVENTS[how] })),
    });
  }

  #send(changes: [string, Change][]): void {
    this.#notify(changes);
    const paths = changes.map(([path]) => path);
    const { index } = this.launch;
    if (index) index.isStale ||= paths.some((path) => this.files.isIncluded(path));
    const unopened = this.spec.followsFileEvents ? [] : paths.filter((path) => !this.files.has(path));
    this.files.update(paths);
    for (const path of unopened) {
      if (isWithin(this.root, path)) this.files.open(path);
      // The file may belong to a project that this one depends on.
      else void this.connection.stop();
    }
  }
}
