import {
  type AgentCard,
  type CancelTaskRequest,
  type DeleteTaskPushNotificationConfigRequest,
  type GetTaskPushNotificationConfigRequest,
  type GetTaskRequest,
  type ListTaskPushNotificationConfigsRequest,
  type ListTaskPushNotificationConfigsResponse,
  type ListTasksRequest,
  type ListTasksResponse,
  Message,
  type SendMessageRequest,
  StreamResponse,
  type SubscribeToTaskRequest,
  Task,
  type TaskPushNotificationConfig,
} from "@a2a-js/sdk";
import { A2AError, TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import type { A2ARequestHandler, ServerCallContext } from "@a2a-js/sdk/server";
import type { Log } from "../base/log.ts";
import { isAtRest, isTerminal, type WireMessage } from "../tasks/events.ts";
import { idsOf, type TaskJson, taskJson, updateJson } from "../tasks/task-json.ts";
import { agentMessage, type TaskView } from "../tasks/task-view.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Watch } from "../tasks/watch.ts";
import { type Call, callOf } from "./call.ts";
import type { Cards } from "./cards.ts";
import { asRefusal } from "./refusals.ts";
import {
  checkHistoryLength,
  checkId,
  checkListRequest,
  checkMessage,
  checkRoomForFollowUp,
  demand,
  writePageToken,
} from "./request-checks.ts";
import type { Webhooks } from "./webhooks.ts";

type Stream = AsyncGenerator<StreamResponse, void, undefined>;

export interface HandlerParts {
  tasks: Tasks;
  cards: Cards;
  webhooks: Webhooks;
  log: Log;
}

/** A2A's eleven operations. Every transport, and the CLI, goes through here. */
export class Handler implements A2ARequestHandler {
  readonly #parts: HandlerParts;

  constructor(parts: HandlerParts) {
    this.#parts = parts;
  }

  /** The SDK's transports ask on every call, to check versions and capabilities, so this one lists no skills. */
  async getAgentCard(): Promise<AgentCard> {
    return this.#parts.cards.outline;
  }

  getAuthenticatedExtendedAgentCard(_request: unknown, context: ServerCallContext): Promise<AgentCard> {
    return this.#serve(context, (call) => this.#parts.cards.extended(call.caller, call.baseUrl));
  }

  sendMessage(request: SendMessageRequest, context: ServerCallContext): Promise<Task | Message> {
    return this.#serve(context, async (call) => {
      const watch = await this.#send(request, call, context.requestedVersion);
      if (!request.configuration?.returnImmediately && !isAtRest(watch.view.status.event.state)) {
        call.reader?.onClose(() => watch.close());
        while ((await watch.next()).length > 0);
      }
      watch.close();
      return directAnswer(watch.view) ?? toTask(taskJson(watch.view), request.configuration?.historyLength);
    });
  }

  async *sendMessageStream(request: SendMessageRequest, context: ServerCallContext): Stream {
    const watch = await this.#serve(context, (call) => this.#send(request, call, context.requestedVersion));
    // A repeated message may find its task already waiting for an answer.
    if (watch.first.status.state === "TASK_STATE_INPUT_REQUIRED") watch.close();
    yield* this.#stream(watch, callOf(context), request.configuration?.historyLength);
  }

  async *resubscribe({ id }: SubscribeToTaskRequest, context: ServerCallContext): Stream {
    const watch = await this.#serve(context, async ({ caller }) =>
      found(await this.#parts.tasks.watch(caller, checkId(id, "id")), id),
    );
    const { state } = watch.view.status.event;
    if (isTerminal(state) && watch.first.status.state.endsWith(state)) {
      watch.close();
      throw new UnsupportedOperationError(`Task ${id} has ended (${state}). Read it with GetTask.`);
    }
    yield* this.#stream(watch, callOf(context));
  }

  getTask({ id, historyLength }: GetTaskRequest, context: ServerCallContext): Promise<Task> {
    return this.#serve(context, async (call) => {
      checkHistoryLength(historyLength);
      return toTask(taskJson(await this.#find(call, id)), historyLength);
    });
  }

  listTasks(request: ListTasksRequest, context: ServerCallContext): Promise<ListTasksResponse> {
    return this.#serve(context, async ({ caller }) => {
      const { filter, size, after } = checkListRequest(request);
      const historyLength = checkHistoryLength(request.historyLength);
      const page = { size, after, artifacts: request.includeArtifacts ?? false };
      const { views, total, next } = await this.#parts.tasks.list({ ...filter, caller: caller.name }, page);
      const tasks = views.map((view) => toTask(taskJson(view), historyLength));
      return { tasks, pageSize: size, totalSize: total, nextPageToken: next ? writePageToken(next) : "" };
    });
  }

  cancelTask({ id }: CancelTaskRequest, context: ServerCallContext): Promise<Task> {
    return this.#serve(context, async (call) => {
      const before = await this.#find(call, id);
      const hadEnded = isTerminal(before.status.event.state);
      const after = hadEnded ? before : await this.#parts.tasks.cancel(before);
      const { state } = after.status.event;
      if (hadEnded || state !== "CANCELED")
        throw new TaskNotCancelableError(`Task ${id} has already ended (${state}).`);
      return toTask(taskJson(after));
    });
  }

  createTaskPushNotificationConfig(
    config: TaskPushNotificationConfig,
    context: ServerCallContext,
  ): Promise<TaskPushNotificationConfig> {
    return this.#serve(context, async (call) => {
      const task = await this.#find(call, config.taskId, "taskId");
      // From the latest status on, so that a webhook added late still hears how the task stands.
      return this.#parts.webhooks.add(task.id, config, context.requestedVersion, task.status.seq - 1);
    });
  }

  getTaskPushNotificationConfig(
    { taskId, id }: GetTaskPushNotificationConfigRequest,
    context: ServerCallContext,
  ): Promise<TaskPushNotificationConfig> {
    return this.#serve(context, async (call) => {
      const configs = await this.#parts.webhooks.list((await this.#find(call, taskId, "taskId")).id);
      const config = configs.find((candidate) => candidate.id === (id || taskId));
      if (!config) throw new TaskNotFoundError(`Task ${taskId} has no such push notification config.`);
      return config;
    });
  }

  listTaskPushNotificationConfigs(
    { taskId }: ListTaskPushNotificationConfigsRequest,
    context: ServerCallContext,
  ): Promise<ListTaskPushNotificationConfigsResponse> {
    return this.#serve(context, async (call) => ({
      configs: await this.#parts.webhooks.list((await this.#find(call, taskId, "taskId")).id),
      nextPageToken: "",
    }));
  }

  deleteTaskPushNotificationConfig(
    { taskId, id }: DeleteTaskPushNotificationConfigRequest,
    context: ServerCallContext,
  ): Promise<void> {
    return this.#serve(context, async (call) =>
      this.#parts.webhooks.remove((await this.#find(call, taskId, "taskId")).id, checkId(id, "id")),
    );
  }

  async #send({ message: given, configuration }: SendMessageRequest, call: Call, version: string): Promise<Watch> {
    const { tasks, webhooks } = this.#parts;
    const message = checkMessage(given);
    checkHistoryLength(configuration?.historyLength);
    const webhook = configuration?.taskPushNotificationConfig;
    if (webhook) await webhooks.check(webhook);
    for (const id of message.referenceTaskIds ?? []) await this.#find(call, id, "message.referenceTaskIds");

    const task = message.taskId ? await this.#find(call, message.taskId) : undefined;
    const toldUpTo = task?.seq ?? 0;
    const watch = task
      ? await this.#followUp(call, task, message)
      : await tasks.accept(call.caller, message, call.traceparent);
    if (webhook) await webhooks.add(watch.view.id, webhook, version, toldUpTo);
    return watch;
  }

  async #followUp({ caller }: Call, task: TaskView, given: WireMessage): Promise<Watch> {
    const { tasks } = this.#parts;
    const isIdTaken = caller.anonymous && task.hasMessage(given.messageId);
    const message = isIdTaken ? { ...given, messageId: `${given.messageId}.${task.seq}` } : given;
    demand(
      !message.contextId || message.contextId === task.accepted.contextId,
      "message.contextId is not that of the task.",
    );
    const isNews = !task.hasMessage(message.messageId) && !isTerminal(task.status.event.state);
    if (isNews) checkRoomForFollowUp(task);
    const after = isNews ? await tasks.followUp(task, message) : task;
    if (after.hasMessage(message.messageId)) return found(await tasks.watch(caller, task.id), task.id);
    throw new UnsupportedOperationError(
      `Task ${task.id} has ended (${after.status.event.state}). Start a new task in its context.`,
    );
  }

  async *#stream(watch: Watch, call: Call, historyLength?: number): Stream {
    const ids = idsOf(watch.view);
    let isOpen = true;
    call.reader?.onClose(() => {
      isOpen = false;
      watch.close();
    });
    try {
      yield { payload: { $case: "task", value: toTask(watch.first, historyLength) } };
      for (let events = await watch.next(); events.length > 0; events = await watch.next()) {
        for (const event of events) {
          await call.reader?.caughtUp();
          if (!isOpen) return;
          const update = updateJson(ids, event);
          if (update) yield StreamResponse.fromJSON(update);
        }
      }
    } catch (error) {
      throw this.#forClient(error, call);
    } finally {
      watch.close();
    }
  }

  async #find({ caller }: Call, id: string, field = "id"): Promise<TaskView> {
    return found(await this.#parts.tasks.get(caller, checkId(id, field)), id);
  }

  async #serve<Result>(context: ServerCallContext, operation: (call: Call) => Promise<Result>): Promise<Result> {
    const call = callOf(context);
    try {
      return await operation(call);
    } catch (error) {
      throw this.#forClient(error, call);
    }
  }

  #forClient(error: unknown, { binding }: Call): Error {
    return error instanceof A2AError ? error : asRefusal(error, this.#parts.log, binding);
  }
}

function found<Value>(value: Value | undefined, taskId: string): Value {
  if (value === undefined) throw new TaskNotFoundError(`There is no task ${taskId}.`);
  return value;
}

function directAnswer(view: TaskView): Message | undefined {
  if (!view.metadata.asMessage || view.status.event.state !== "COMPLETED") return undefined;
  const parts = view.artifacts.get("result")?.filter(({ text }) => text !== undefined) ?? [];
  return Message.fromJSON({ ...agentMessage(view.id, view.seq, parts), ...idsOf(view) });
}

function toTask(json: TaskJson, historyLength?: number): Task {
  const { history } = json;
  return Task.fromJSON(
    historyLength === undefined
      ? json
      : { ...json, history: history.slice(Math.max(0, history.length - historyLength)) },
  );
}
