import { A2A_PROTOCOL_VERSION } from "@a2a-js/sdk";
import { ServerCallContext } from "@a2a-js/sdk/server";
import type { Caller } from "../base/caller.ts";
import type { TaskClient } from "../tasks/follow-task.ts";
import { Call } from "./call.ts";
import type { Handler } from "./handler.ts";

export function localClient(handler: Handler, caller: Caller): TaskClient {
  const context = ({ signal }: { signal?: AbortSignal } = {}): ServerCallContext => {
    const onClose = (listener: () => void): void =>
      signal?.aborted ? listener() : signal?.addEventListener("abort", listener);
    const user = new Call(caller, "jsonrpc", { onClose, caughtUp: () => undefined });
    return new ServerCallContext({ user, requestedVersion: A2A_PROTOCOL_VERSION });
  };
  return {
    sendMessage: (request, options) => handler.sendMessage(request, context(options)),
    sendMessageStream: (request, options) => handler.sendMessageStream(request, context(options)),
    resubscribeTask: (request, options) => handler.resubscribe(request, context(options)),
    getTask: (request) => handler.getTask(request, context()),
    listTasks: (request) => handler.listTasks(request, context()),
    cancelTask: (request) => handler.cancelTask(request, context()),
    getExtendedAgentCard: (request) => handler.getAuthenticatedExtendedAgentCard(request, context()),
  };
}
