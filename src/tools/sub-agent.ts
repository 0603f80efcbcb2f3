import * as z from "zod";
import { oneLine } from "../agent/clip.ts";
import { runAgent } from "../agent/run-agent.ts";
import { defineTool, type Tool } from "../agent/tool.ts";
import { messageOf } from "../base/errors.ts";
import { publishStatus } from "../memory/coordination.ts";
import prompt from "./sub-agent.md?raw";

const input = z.strictObject({ prompt: z.string().min(1).describe("All it needs: it sees none of this conversation") });

/** Starts agents that have these tools, the caller's workspace and budget, and a history of their own. */
export function subAgentTool(tools: readonly Tool[]): Tool {
  const role = { name: "sub-agent", prompt, tools };
  return defineTool({
    name: "agent",
    description: "Have a read-only sub-agent research a broad question and report. Several in one reply run at once.",
    input,
    parallel: true,
    // Its own conversation resumes from its last step.
    repeatable: true,
    async run(given, { services, task, workspace, budget, signal, key, whileWaiting }) {
      const run = { task, role, workspace, budget, signal, conversation: key, label: oneLine(given.prompt, 24) };
      const publish = (status: string, blockers: string[] = []): Promise<void> =>
        publishStatus(services, task, workspace, {
          agent: key,
          milestone: oneLine(given.prompt, 100),
          status,
          blockers,
        });
      const [outcome] = await Promise.all([
        whileWaiting(() => runAgent(services, { ...run, prompt: given.prompt })),
        publish("in_progress"),
      ]).catch(async (error: unknown) => {
        if (!signal.aborted) await publish("failed", [messageOf(error)]);
        throw error;
      });
      await (outcome.status === "done" ? publish("completed") : publish("blocked", [outcome.reason]));
      if (outcome.status === "done") return outcome.text;
      throw new Error(`The sub-agent stopped early. ${outcome.reason}\n${outcome.text}`.trim());
    },
  });
}
