// The worker's adapters, wrapped so that what they do is counted, traced and audited in one place.
import type { Telemetry } from "../base/telemetry.ts";
import type { LanguageServers } from "../lsp/language-servers.ts";
import type { Completion, Model, ModelRequest } from "../models/model.ts";
import type { Models } from "../models/models.ts";
import type { CommandResult, Sandbox, SandboxedProcess } from "../sandbox/sandbox.ts";
import type { Audit } from "./audit.ts";

export function observedModels(models: Models, telemetry: Telemetry): Models {
  async function complete(model: Model, role: string, request: ModelRequest): Promise<Completion> {
    const { name } = model;
    const completion = await telemetry.observe<Completion>(
      {
        kind: "model",
        name,
        attributes: { "gen_ai.operation.name": "chat", "gen_ai.request.model": name, role },
        describe: ({ usage, stop }) => ({
          "gen_ai.usage.input_tokens": usage.inputTokens,
          "gen_ai.usage.output_tokens": usage.outputTokens,
          stop,
        }),
      },
      () => model.complete(request),
    );
    const { inputTokens, outputTokens, cacheReadTokens, costUsd } = completion.usage;
    telemetry.add("tokens", [name, "input"], inputTokens - cacheReadTokens);
    telemetry.add("tokens", [name, "cached"], cacheReadTokens);
    telemetry.add("tokens", [name, "output"], outputTokens);
    telemetry.add(costUsd === null ? "unpriced_calls" : "cost_usd", [name], costUsd ?? 1);
    return completion;
  }
  return {
    ...models,
    async forRole(role, task): Promise<Model> {
      const model = await models.forRole(role, task);
      // By prototype, so that the model's other fields stay live.
      return Object.assign(Object.create(model), {
        complete: (request: ModelRequest) => complete(model, role, request),
      });
    },
  };
}

export function observedSandbox(sandbox: Sandbox, telemetry: Telemetry, audit: Audit): Sandbox {
  return {
    ...sandbox,
    async run(command, options): Promise<CommandResult> {
      const ended = await audit.starting(command, options);
      const describe = ({ exitCode, timedOut }: CommandResult): { outcome: string; exitCode: number } => ({
        outcome: timedOut ? "timeout" : exitCode === 0 ? "ok" : "failed",
        exitCode,
      });
      const result = await telemetry.observe(
        { kind: options.isGate ? "gate" : "command", name: "bash", describe },
        () => sandbox.run(command, options),
      );
      ended(result.exitCode);
      return result;
    },
    async spawn(argv, options): Promise<SandboxedProcess> {
      const ended = await audit.starting(argv, options);
      const child = await sandbox.spawn(argv, options);
      const { languageServer } = options;
      if (languageServer) telemetry.add("language_server_starts", [languageServer]);
      void child.exited.then((exitCode) => {
        if (languageServer) telemetry.add("language_server_exits", [languageServer]);
        ended(exitCode);
      });
      return child;
    },
  };
}

export function observedLanguageServers(servers: LanguageServers, telemetry: Telemetry): LanguageServers {
  return {
    ...servers,
    ask: (workspace, question, options) =>
      telemetry.observe({ kind: "navigation", name: question.operation }, () =>
        servers.ask(workspace, question, options),
      ),
  };
}
