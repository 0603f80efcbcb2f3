import type { PublishDiagnosticsParams, ServerCapabilities } from "vscode-languageserver-protocol";
import type { Launch, Published, ReadySignal, ServerSpec } from "./server-spec.ts";
import { pathOf } from "./uris.ts";

interface Progress {
  token: string | number;
  value: { kind: "begin" | "report" | "end"; title?: string; message?: string };
}

/** What a server has told us unasked: whether it is ready, what troubles it, and the diagnostics that it pushed. */
export class ServerState {
  capabilities: ServerCapabilities = {};
  isHollow = false;
  readonly published = new Map<string, Published>();
  readonly #spec: ServerSpec;
  readonly #launch: Launch;
  readonly #ready: ReadySignal;
  readonly #working = new Map<string | number, { title: string; message: string }>();
  readonly #finished = new Set<string>();
  #hasLoggedReady = false;
  #status: { quiescent: boolean; health: string; message?: string } | undefined;

  constructor(spec: ServerSpec, launch: Launch) {
    this.#spec = spec;
    this.#launch = launch;
    this.#ready = launch.ready ?? spec.ready;
  }

  get isReady(): boolean {
    switch (this.#ready.by) {
      case "blocking":
        return true;
      case "log":
        return this.#hasLoggedReady;
      case "progress":
        return this.hasFinished(this.#ready.title);
      case "status":
        return this.#status?.quiescent ?? false;
      default:
        return this.#working.size === 0;
    }
  }

  /** Why the project is not fully loaded, in the server's words. */
  get trouble(): string | undefined {
    const work = this.#spec.troubleProgress && this.#workOn(this.#spec.troubleProgress);
    const status = this.#status?.health === "ok" ? undefined : this.#status?.message;
    return (work?.message ?? status)?.replace(/\s+/g, " ").trim().slice(0, 400);
  }

  /** Whether work of this title has ended, and none is in progress. */
  hasFinished(title: RegExp): boolean {
    return [...this.#finished].some((name) => title.test(name)) && !this.#workOn(title);
  }

  /** Every request gets an answer, because a server that waits for one hangs. */
  onRequest(method: string, params: unknown): unknown {
    if (method === "workspace/configuration") {
      const { items } = params as { items: { section?: string }[] };
      return items.map(({ section }) => sectionOf(this.#launch.settings, section));
    }
    if (method === "client/registerCapability") {
      const { registrations } = params as { registrations: { method: string }[] };
      if (registrations.some((added) => added.method === "textDocument/diagnostic")) {
        this.capabilities.diagnosticProvider = { interFileDependencies: true, workspaceDiagnostics: false };
      }
    }
    return method === "workspace/applyEdit" ? { applied: false } : null;
  }

  onNotification(method: string, params: unknown): void {
    if (method === "$/progress") {
      this.#onProgress(params as Progress);
    } else if (method === "experimental/serverStatus") {
      this.#status = params as { quiescent: boolean; health: string };
    } else if (method === "window/logMessage") {
      const { message } = params as { message: string };
      if (this.#ready.by === "log" && this.#ready.pattern.test(message)) this.#hasLoggedReady = true;
      if (this.#spec.hollowLog?.test(message)) this.isHollow = true;
    } else if (method === "textDocument/publishDiagnostics") {
      const { uri, diagnostics, version } = params as PublishDiagnosticsParams;
      this.published.set(pathOf(uri) ?? uri, { diagnostics, version: version ?? undefined });
    }
  }

  #onProgress({ token, value: { kind, title = "", message } }: Progress): void {
    const work = this.#working.get(token);
    if (kind === "begin") this.#working.set(token, { title, message: message ?? title });
    if (kind !== "end" || !work) return;
    this.#working.delete(token);
    this.#finished.add(work.title);
  }

  #workOn(title: RegExp): { message: string } | undefined {
    return [...this.#working.values()].find((work) => title.test(work.title));
  }
}

function sectionOf(settings: unknown, section: string | undefined): unknown {
  const keys = section ? section.split(".") : [];
  return keys.reduce((table, key) => (table as Record<string, unknown> | undefined)?.[key], settings) ?? null;
}
