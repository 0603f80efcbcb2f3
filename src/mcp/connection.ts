import { dirname } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../package.json";
import { rootCauseOf } from "../base/root-cause.ts";
import { following } from "../base/signals.ts";
import { atMost } from "../base/timers.ts";
import type { Settings } from "../config/settings.ts";
import { homeOf } from "../sandbox/toolchains.ts";
import { ProcessTransport } from "./process-transport.ts";
import type { McpSources, McpTool } from "./servers.ts";

type Server = Settings["mcp"][string];
type Transport = ProcessTransport | StreamableHTTPClientTransport;

/** OpenAI takes 128 tools in a request, the worker's own among them. */
const MOST_TOOLS = 90;

/** One task's link to one MCP server. */
export class Connection {
  readonly #client = new Client({ name: "codetether-worker", version });

  private constructor(
    private readonly name: string,
    private readonly server: Server,
    private readonly transport: Transport,
  ) {}

  static async open(
    name: string,
    sources: McpSources,
    lifetime: AbortSignal,
    onClose: () => void,
  ): Promise<Connection> {
    const server = sources.settings.mcp[name];
    if (!server) throw new Error(`There is no [mcp.${name}] in the settings.`);
    const connection = new Connection(name, server, await transportTo(server, sources));
    const close = (): void => void connection.#close();
    lifetime.addEventListener("abort", close);
    connection.#client.onclose = () => {
      lifetime.removeEventListener("abort", close);
      onClose();
    };
    try {
      lifetime.throwIfAborted();
      await connection.#client.connect(connection.transport, connection.#patience);
      return connection;
    } catch (error) {
      close();
      throw connection.#explain(error);
    }
  }

  async tools(): Promise<McpTool[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const chosen = this.server.tools;
    const found: Tool[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < 100); pages++) {
      const page = await this.#client.listTools({ cursor }, this.#patience);
      found.push(...page.tools);
      cursor = page.nextCursor;
    }
    const absent = chosen?.find((name) => !found.some((tool) => tool.name === name));
    if (absent) throw new Error(`It has no tool "${absent}". It has: ${found.map(({ name }) => name).join(", ")}.`);
    // The others need MCP's tasks extension.
    const usable = found.filter((tool) => tool.execution?.taskSupport !== "required");
    const tools = usable.filter(({ name }) => chosen?.includes(name) ?? true);
    if (tools.length > MOST_TOOLS) {
      throw new Error(`It has ${tools.length} tools. Name at most ${MOST_TOOLS} in tools under [mcp.${this.name}].`);
    }
    return tools.map(({ name, title, description, inputSchema, annotations }) => ({
      server: this.name,
      name,
      description: description || title || name,
      parameters: inputSchema,
      readOnly: annotations?.readOnlyHint === true,
    }));
  }

  async call(name: string, input: unknown, signal: AbortSignal): Promise<string> {
    // The SDK never removes its listener, and would later cancel calls that are long over.
    const request = { name, arguments: input as Record<string, unknown> };
    const result = (await following([signal], (own) =>
      this.#client.callTool(request, undefined, { ...this.#patience, signal: own.signal }),
    ).catch((error: unknown) => {
      // 404 is how an HTTP server says that it has forgotten the session.
      if ((error as { code?: number }).code === 404) void this.#client.close();
      throw this.#explain(error);
    })) as CallToolResult;
    const text = result.content.map(textOf).join("\n") || JSON.stringify(result.structuredContent) || "";
    if (result.isError) throw new Error(text);
    return text;
  }

  get #patience(): { timeout: number } {
    return { timeout: this.server.timeout_seconds * 1000 };
  }

  #explain(error: unknown): Error {
    const ended = this.transport instanceof ProcessTransport && !this.#client.transport;
    return new Error(
      `${rootCauseOf(error)}${ended ? `. Its last words: ${this.transport.complaint.trim() || "none"}` : ""}`,
    );
  }

  async #close(): Promise<void> {
    if (this.transport instanceof StreamableHTTPClientTransport)
      await atMost(
        2000,
        this.transport.terminateSession().catch(() => {}),
      );
    await this.transport.close();
  }
}

async function transportTo(server: Server, { settings, env, sandbox, redactor }: McpSources): Promise<Transport> {
  const secret = (variable: string): string => {
    const value = env[variable]?.trim();
    if (!value) throw new Error(`The variable ${variable} is not set.`);
    redactor.add(value);
    return value;
  };
  if (server.url) {
    const headers = server.token_env ? { authorization: `Bearer ${secret(server.token_env)}` } : undefined;
    return new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } });
  }
  const passed = Object.fromEntries(server.pass_env.map((variable) => [variable, secret(variable)]));
  const started = await sandbox.spawn([server.command ?? "", ...server.args], {
    // Never a workspace, whose own node_modules or .npmrc would decide what `npx` runs.
    cwd: server.cwd ?? (settings.file ? dirname(settings.file) : "/"),
    access: { env: { HOME: homeOf(env), ...server.env, ...passed } },
    trusted: true,
  });
  return new ProcessTransport(started);
}

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`;
  if (block.type !== "resource") return `[${block.mimeType} content, which can't be shown]`;
  return "text" in block.resource ? block.resource.text : `[${block.resource.uri}: binary, which can't be shown]`;
}
