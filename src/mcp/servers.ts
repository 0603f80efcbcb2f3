import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Settings } from "../config/settings.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Connection } from "./connection.ts";

export interface McpSources {
  settings: Settings;
  env: Environment;
  sandbox: Sandbox;
  redactor: Redactor;
  log: Log;
}

export interface McpTool {
  server: string;
  name: string;
  description: string;
  parameters: Record<string, unknown>;
  /** The server says that it changes nothing. */
  readOnly: boolean;
}

/** A task that starts within this long of another is told the same tools, and connects only if it calls one. */
const LIST_FRESH_MS = 5 * 60_000;

/**
 * The configured MCP servers. Each task has connections of its own, named by its signal and closed when that fires,
 * so that no state passes from one caller to the next.
 */
export class McpServers {
  readonly #sources: McpSources;
  readonly #lists = new Map<string, { until: number; tools: McpTool[] }>();
  readonly #connections = new WeakMap<AbortSignal, Map<string, () => Promise<Connection>>>();

  constructor(sources: McpSources) {
    this.#sources = sources;
  }

  /** Every server's tools. A server that can't be reached is left out, and named in `problems`. */
  async tools(lifetime: AbortSignal): Promise<{ tools: McpTool[]; problems: string[] }> {
    const problems: string[] = [];
    const lists = Object.keys(this.#sources.settings.mcp).map((server) =>
      this.#list(server, lifetime).catch((error: unknown) => {
        lifetime.throwIfAborted();
        const problem = `Going on without the MCP server "${server}": ${messageOf(error)}`;
        this.#sources.log.warn(problem);
        problems.push(problem);
        return [];
      }),
    );
    return { tools: (await Promise.all(lists)).flat(), problems };
  }

  /** The result as text. Throws where the server says that the call failed. */
  async call(tool: McpTool, input: unknown, lifetime: AbortSignal, signal: AbortSignal): Promise<string> {
    return (await this.#connection(tool.server, lifetime)).call(tool.name, input, signal);
  }

  async #list(server: string, lifetime: AbortSignal): Promise<McpTool[]> {
    const known = this.#lists.get(server);
    if (known && known.until > performance.now()) return known.tools;
    const tools = await (await this.#connection(server, lifetime)).tools();
    this.#lists.set(server, { until: performance.now() + LIST_FRESH_MS, tools });
    return tools;
  }

  #connection(server: string, lifetime: AbortSignal): Promise<Connection> {
    const open = this.#connections.get(lifetime) ?? new Map<string, () => Promise<Connection>>();
    this.#connections.set(lifetime, open);
    const connect =
      open.get(server) ??
      lazy(async () => {
        const { Connection } = await import("./connection.ts");
        // A server that has died is started again by the next call.
        return Connection.open(server, this.#sources, lifetime, () => open.delete(server));
      });
    open.set(server, connect);
    return connect();
  }
}
