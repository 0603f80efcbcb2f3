import { basename, extname } from "node:path";
import type { ClientCapabilities, InitializeResult, Position } from "vscode-languageserver-protocol";
import { isWithin } from "../base/contained-path.ts";
import { Connection, type ServerProcess } from "./connection.ts";
import type { Document, Spot } from "./document.ts";
import type { Launch, ServerSpec } from "./server-spec.ts";
import { ServerState } from "./server-state.ts";
import type { Changes, Sources } from "./sources.ts";
import { pathOf, uriOf } from "./uris.ts";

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
  readonly initialized: Promise<void>;
  /** Answers that hold until a file changes. */
  readonly memo = new Map<string, unknown>();
  /** A cheap request that last had an answer. If it has none while no file has changed, the server is hollow. */
  witness: { method: string; params: object } | undefined;
  missedDeadlines = 0;
  readonly #sources: Sources;
  readonly #canSee: Started["canSee"];
  /** In the order of last use. */
  readonly #open = new Map<string, { version: number; text: string }>();
  #versions = 0;
  #isInitialized = false;

  constructor(spec: ServerSpec, root: string, sources: Sources, started: Started, hungMs: number) {
    this.spec = spec;
    this.root = root;
    this.launch = started.launch;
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
    void this.connection.ended.then(sources.onChange((changes) => this.#follow(changes)));
    this.initialized = this.#initialize();
  }

  /** Makes sure that the server has the file open, as it is now. Returns whether it was closed before. */
  open(path: string): boolean {
    const known = this.#open.get(path);
    if (known) {
      this.#open.delete(path);
      this.#open.set(path, known);
      return false;
    }
    const text = this.#textOf(path);
    if (text === undefined) return false;
    const version = ++this.#versions;
    const languageId = this.spec.languages[extname(path)];
    this.#open.set(path, { version, text });
    this.connection.notify("textDocument/didOpen", { textDocument: { uri: uriOf(path), languageId, version, text } });
    return true;
  }

  /** Sends an open file again under a new version, which makes the server check it afresh. */
  resend(path: string): number {
    const version = ++this.#versions;
    const text = this.#textOf(path) ?? "";
    this.#open.set(path, { version, text });
    this.connection.notify("textDocument/didChange", {
      textDocument: { uri: uriOf(path), version },
      contentChanges: [{ text }],
      // clangd otherwise skips a file whose own text is unchanged.
      ...(this.spec.indexesWithDiagnostics && { wantDiagnostics: true, forceRebuild: true }),
    });
    return version;
  }

  /** Whether its index holds the project and every open file. */
  get isReady(): boolean {
    if (!this.state.isReady) return false;
    if (!this.spec.indexesWithDiagnostics) return true;
    return [...this.#open].every(([path, { version }]) => this.state.published.get(path)?.version === version);
  }

  /** Closes the files that were used longest ago. Call it only between questions. */
  trim(): void {
    const limit = this.spec.indexesWithDiagnostics ? MAX_SENT_CHANGES : MAX_OPEN_FILES;
    if (this.#open.size <= limit || !this.isReady) return;
    for (const path of [...this.#open.keys()].slice(0, -limit)) this.#close(path);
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

  #bomColumns(document: Document, line: number): number {
    return line === 0 && document.hasBom && this.spec.countsBom ? 1 : 0;
  }

  #textOf(path: string): string | undefined {
    const document = this.#sources.read(path, this.#canSee);
    if (document?.path !== path) return undefined;
    return this.spec.countsBom ? document.content : document.text;
  }

  #close(path: string): void {
    this.#open.delete(path);
    this.connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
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

  #follow(all: Changes): void {
    const { spec } = this;
    const changes = [...all].filter(([path]) => extname(path) in spec.languages || spec.restartOn.test(path));
    if (changes.length === 0 || this.connection.lost) return;
    this.memo.clear();
    this.witness = undefined;
    const needsRestart =
      !this.#isInitialized ||
      changes.some(([path]) => spec.restartOn.test(path)) ||
      (!spec.followsFileEvents && (changes.length > MAX_SENT_CHANGES || changes.some(([, how]) => how === "deleted")));
    try {
      if (needsRestart) void this.connection.stop();
      else this.#send(changes);
    } catch {
      // A file that can't be read now is reported by the question that needs it.
      void this.connection.stop();
    }
  }

  #send(changes: [string, keyof typeof FILE_EVENTS][]): void {
    this.connection.notify("workspace/didChangeWatchedFiles", {
      changes: changes.map(([path, how]) => ({ uri: uriOf(path), type: FILE_EVENTS[how] })),
    });
    for (const [path] of changes) {
      const sent = this.#open.get(path);
      if (sent) {
        const text = this.#textOf(path);
        if (text === undefined) this.#close(path);
        else if (text !== sent.text) this.resend(path);
      } else if (!this.spec.followsFileEvents) {
        if (isWithin(this.root, path)) this.open(path);
        // The file may belong to a project that this one depends on.
        else void this.connection.stop();
      }
    }
  }
}
