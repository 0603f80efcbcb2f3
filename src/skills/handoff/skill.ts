import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

const anyInput = z.looseObject({ workspace: z.string().optional() });

/** The skills that the worker has only with peers: `handoff`, and one in place of each skill that is routed to a peer. */
export function peerSkills(services: Services): Skill[] {
  const peers = Object.entries(services.settings.peers);
  if (peers.length === 0) return [];
  const input = z
    .strictObject({
      peer: z.enum(peers.map(([name]) => name)),
      text: z.string().default("").describe("The request, complete in itself."),
      peerSkill: z.string().optional().describe("One of the peer's skills."),
      input: z.record(z.string(), z.unknown()).optional().describe("That skill's input."),
      workspace: z.string().optional(),
    })
    .refine(({ text, peerSkill }) => text || peerSkill, { path: ["text"], error: "say what to do, or give peerSkill" });
  const handoff = defineSkill<z.infer<typeof input>>({
    id: "handoff",
    name: "Hand off",
    description: "Has another agent do a piece of work. A patch that it returns is verified here before it is used.",
    tags: ["delegate", "a2a"],
    examples: [JSON.stringify({ skill: "handoff", peer: peers[0]?.[0], text: "Review the parser." })],
    input,
    textField: "text",
    run: async (task) =>
      (await import("./hand-off.ts")).handOff(services, task, { ...task.input, skill: task.input.peerSkill }),
  });
  const routed = peers.flatMap(([peer, { skills }]) =>
    skills.map((id) =>
      defineSkill<z.infer<typeof anyInput>>({
        id,
        description: `Runs on the peer ${peer}, whose card has its input. A patch that it returns is verified here.`,
        input: anyInput,
        async run(task): ReturnType<Skill["run"]> {
          const { workspace, ...rest } = task.input;
          return (await import("./hand-off.ts")).handOff(services, task, {
            peer,
            skill: id,
            workspace,
            input: rest,
            text: "",
          });
        },
      }),
    ),
  );
  return [...routed, handoff];
}
