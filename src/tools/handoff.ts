import * as z from "zod";
import type { AgentServices } from "../agent/role.ts";
import { defineTool, type Tool } from "../agent/tool.ts";
import { callSkill } from "./skills.ts";

/** It names the peers from the settings alone: text from their cards would change the prompt, and is not to be trusted. */
export function handoffTool({ settings, peers }: AgentServices): Tool {
  const known = Object.entries(settings.peers);
  return defineTool({
    name: "handoff",
    description: [
      "Have another agent do a piece of work. It sees only your text and your changes so far. A patch that it returns is applied if the gates pass. Give only peer to see its skills. Peers:",
      ...known.map(([name, { description }]) => `- ${name}${description ? `: ${description}` : ""}`),
    ].join("\n"),
    input: z.strictObject({
      peer: z.enum(known.map(([name]) => name)),
      text: z.string().optional(),
      skill: z.string().optional(),
      input: z.record(z.string(), z.unknown()).optional(),
    }),
    // It finds the peer's task again.
    repeatable: true,
    async run({ skill: peerSkill, ...request }, context) {
      if (request.text || peerSkill || request.input)
        return context.whileWaiting(() => callSkill(context, { skill: "handoff", input: { ...request, peerSkill } }));
      const { card } = await peers.get(request.peer);
      return [
        card.description,
        ...card.skills.map(({ id, description, examples }) => `- ${id}: ${description} ${examples[0] ?? ""}`),
      ].join("\n");
    },
  });
}
