import {
  A2A_PROTOCOL_VERSION,
  AgentCard,
  CancelTaskRequest,
  DeleteTaskPushNotificationConfigRequest,
  GetExtendedAgentCardRequest,
  GetTaskPushNotificationConfigRequest,
  GetTaskRequest,
  ListTaskPushNotificationConfigsRequest,
  ListTaskPushNotificationConfigsResponse,
  ListTasksRequest,
  ListTasksResponse,
  SendMessageRequest,
  SendMessageResponse,
  type SendMessageResult,
  StreamResponse,
  SubscribeToTaskRequest,
  Task,
  TaskPushNotificationConfig,
} from "@a2a-js/sdk";
import type { RequestOptions, Transport, TransportFactory } from "@a2a-js/sdk/client";
import { InvalidAgentResponseError } from "@a2a-js/sdk/errors";
import { WebSocketClient, type WebSocketClientOptions } from "./websocket-client.ts";
import { WEBSOCKET_BINDING } from "./websocket-protocol.ts";

type Stream = AsyncGenerator<StreamResponse, void, undefined>;

/** A2A over one WebSocket, for the official client. It connects on first use, and again after a disconnect. */
export class WebSocketTransport implements Transport {
  readonly protocolName = WEBSOCKET_BINDING;
  readonly protocolVersion = A2A_PROTOCOL_VERSION;
  readonly #client: WebSocketClient;

  constructor(url: string, options: WebSocketClientOptions = {}) {
    this.#client = new WebSocketClient(url, options);
  }

  async getExtendedAgentCard(params: GetExtendedAgentCardRequest, options?: RequestOptions): Promise<AgentCard> {
    return AgentCard.fromJSON(
      await this.#client.call("GetExtendedAgentCard", GetExtendedAgentCardRequest.toJSON(params), options),
    );
  }

  async sendMessage(params: SendMessageRequest, options?: RequestOptions): Promise<SendMessageResult> {
    const { payload } = SendMessageResponse.fromJSON(
      await this.#client.call("SendMessage", SendMessageRequest.toJSON(params), options),
    );
    if (!payload) throw new InvalidAgentResponseError("The agent answered with neither a task nor a message.");
    return payload.value;
  }

  sendMessageStream(params: SendMessageRequest, options?: RequestOptions): Stream {
    return this.#stream("SendStreamingMessage", SendMessageRequest.toJSON(params), options);
  }

  resubscribeTask(params: SubscribeToTaskRequest, options?: RequestOptions): Stream {
    return this.#stream("SubscribeToTask", SubscribeToTaskRequest.toJSON(params), options);
  }

  async getTask(params: GetTaskRequest, options?: RequestOptions): Promise<Task> {
    return Task.fromJSON(await this.#client.call("GetTask", GetTaskRequest.toJSON(params), options));
  }

  async cancelTask(params: CancelTaskRequest, options?: RequestOptions): Promise<Task> {
    return Task.fromJSON(await this.#client.call("CancelTask", CancelTaskRequest.toJSON(params), options));
  }

  async listTasks(params: ListTasksRequest, options?: RequestOptions): Promise<ListTasksResponse> {
    return ListTasksResponse.fromJSON(await this.#client.call("ListTasks", ListTasksRequest.toJSON(params), options));
  }

  async createTaskPushNotificationConfig(
    params: TaskPushNotificationConfig,
    options?: RequestOptions,
  ): Promise<TaskPushNotificationConfig> {
    return TaskPushNotificationConfig.fromJSON(
      await this.#client.call("CreateTaskPushNotificationConfig", TaskPushNotificationConfig.toJSON(params), options),
    );
  }

  async getTaskPushNotificationConfig(
    params: GetTaskPushNotificationConfigRequest,
    options?: RequestOptions,
  ): Promise<TaskPushNotificationConfig> {
    return TaskPushNotificationConfig.fromJSON(
      await this.#client.call(
        "GetTaskPushNotificationConfig",
        GetTaskPushNotificationConfigRequest.toJSON(params),
        options,
      ),
    );
  }

  async listTaskPushNotificationConfig(
    params: ListTaskPushNotificationConfigsRequest,
    options?: RequestOptions,
  ): Promise<ListTaskPushNotificationConfigsResponse> {
    return ListTaskPushNotificationConfigsResponse.fromJSON(
      await this.#client.call(
        "ListTaskPushNotificationConfigs",
        ListTaskPushNotificationConfigsRequest.toJSON(params),
        options,
      ),
    );
  }

  async deleteTaskPushNotificationConfig(
    params: DeleteTaskPushNotificationConfigRequest,
    options?: RequestOptions,
  ): Promise<void> {
    await this.#client.call(
      "DeleteTaskPushNotificationConfig",
      DeleteTaskPushNotificationConfigRequest.toJSON(params),
      options,
    );
  }

  /** Optional: a connection with no call in flight keeps no process alive. */
  close(): void {
    this.#client.close();
  }

  async *#stream(method: string, params: unknown, options: RequestOptions | undefined): Stream {
    for await (const result of this.#client.stream(method, params, options)) yield StreamResponse.fromJSON(result);
  }
}

/** Give this to the official `ClientFactory` as one of its `transports`. */
export class WebSocketTransportFactory implements TransportFactory {
  readonly protocolName = WEBSOCKET_BINDING;
  readonly #options: WebSocketClientOptions;

  constructor(options: WebSocketClientOptions = {}) {
    this.#options = options;
  }

  async create(url: string): Promise<WebSocketTransport> {
    return new WebSocketTransport(url, this.#options);
  }
}
