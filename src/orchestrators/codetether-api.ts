import { hostname } from "node:os";
import { parseSseStream } from "@a2a-js/sdk";
import * as z from "zod";
import type { LinkContext } from "./link.ts";
import { HttpFailure, OrchestratorHttp } from "./orchestrator-http.ts";

const text = z.string().nullish().catch(undefined);
const fields = z.object({
  id: z.string().min(1).max(500),
  prompt: text,
  codebase_id: text,
  workspace_id: text,
  agent_type: text,
  status: text,
  worker_id: text,
  priority: z.number().catch(0),
  metadata: z.record(z.string(), z.unknown()).catch({}),
});
const remoteTask = z.union([z.object({ task: fields }).transform(({ task }) => task), fields]);

export type RemoteTask = z.infer<typeof fields>;

export interface Outcome {
  status: "completed" | "failed" | "cancelled";
  result: string | undefined;
  error: string | undefined;
  session_id: string;
}

/** The CodeTether server's REST and SSE protocol for workers. */
export class CodetetherApi {
  readonly http: OrchestratorHttp;
  readonly #base: string;
  readonly #name: string;
  readonly #self: string;

  constructor(context: LinkContext) {
    this.http = new OrchestratorHttp(context);
    this.#base = `${context.orchestrator.url.replace(/\/+$/, "")}/v1`;
    this.#name = context.orchestrator.agent_name;
    this.#self = context.store.machine;
  }

  async register(capabilities: string[], workspaces: string[]): Promise<void> {
    await this.#post("agent/workers/register", {
      worker_id: this.#self,
      name: this.#name,
      hostname: hostname(),
      capabilities,
      workspaces,
      workspace_ids: workspaces,
    });
  }

  async heartbeat(active_task_count: number): Promise<void> {
    const status = active_task_count > 0 ? "processing" : "idle";
    await this.#post(`agent/workers/${this.#self}/heartbeat`, {
      worker_id: this.#self,
      agent_name: this.#name,
      status,
      active_task_count,
    });
  }

  /** Yields for each event: with the task, where it announces one. Never ends without an error. */
  async *events(
    capabilities: string[],
    codebases: string[],
    signal: AbortSignal,
  ): AsyncGenerator<RemoteTask | undefined> {
    // Servers of different ages read one or the other of the last two.
    const headers = {
      "x-worker-id": this.#self,
      "x-agent-name": this.#name,
      "x-capabilities": capabilities.join(),
      "x-codebases": codebases.join(),
      "x-workspaces": codebases.join(),
    };
    const response = await this.http.open("GET", `${this.#base}/worker/tasks/stream?${this.#who}`, { headers, signal });
    for await (const { type, data } of parseSseStream(response as unknown as Response)) {
      yield type === "task_available" ? remoteTask.safeParse(JSON.parse(data)).data : undefined;
    }
    throw new Error("It closed the task stream.");
  }

  async pending(): Promise<RemoteTask[]> {
    const body = await this.#get(`agent/tasks?status=pending&${this.#who}`);
    const list = Array.isArray(body) ? body : ((body as { tasks?: unknown[] }).tasks ?? []);
    return list.flatMap((each) => remoteTask.safeParse(each).data ?? []);
  }

  /** Undefined if the server has no such task. */
  task(id: string): Promise<RemoteTask | undefined> {
    return unless(
      [404],
      this.#get(`agent/tasks/${encodeURIComponent(id)}`).then((body) => remoteTask.safeParse(body).data),
    );
  }

  /** Whether the server gave the task to that worker. */
  async claim(task_id: string, worker: string): Promise<boolean> {
    return (await unless([404, 409], this.#post("worker/tasks/claim", { task_id }, worker))) ?? false;
  }

  async output(id: string, worker_id: string, output: string): Promise<void> {
    await this.#post(`agent/tasks/${encodeURIComponent(id)}/output`, { worker_id, output }, worker_id);
  }

  /** False if the server does not count the task as that worker's. */
  async release(task_id: string, worker: string, outcome: Outcome): Promise<boolean> {
    return (await unless([404, 409], this.#post("worker/tasks/release", { task_id, ...outcome }, worker))) ?? false;
  }

  get #who(): URLSearchParams {
    return new URLSearchParams({ agent_name: this.#name, worker_id: this.#self });
  }

  async #get(path: string): Promise<unknown> {
    return (await this.http.open("GET", `${this.#base}/${path}`)).json();
  }

  async #post(path: string, json: object, worker = this.#self): Promise<true> {
    await this.http.send("POST", `${this.#base}/${path}`, { json, headers: { "x-worker-id": worker } });
    return true;
  }
}

function unless<Result>(statuses: number[], request: Promise<Result>): Promise<Result | undefined> {
  return request.catch((error: unknown) =>
    error instanceof HttpFailure && statuses.includes(error.status) ? undefined : Promise.reject(error),
  );
}
