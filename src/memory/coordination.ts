import * as z from "zod";
import { oneLine } from "../agent/clip.ts";
import type { AgentServices } from "../agent/role.ts";
import { messageOf } from "../base/errors.ts";
import type { SkillTask } from "../tasks/skill.ts";
import type { Workspace } from "../workspace/workspaces.ts";

const NAMESPACE = "agents";
const STATUS_TTL_MS = 3_600_000;
const BLOCKER_TTL_MS = 7 * 86_400_000;

const list = z.array(z.string()).default([]);

export const statusSchema = z.looseObject({
  agent: z.string().min(1),
  milestone: z.string().default(""),
  status: z.string().min(1),
  progress: z.number().min(0).max(1).default(0),
  blockers: list,
  deliverables_complete: list,
  deliverables_pending: list,
  next_actions: list,
});

export const blockerSchema = z.looseObject({
  agent: z.string().min(1),
  blocker: z.string().min(1),
  severity: z.enum(["low", "medium", "high", "critical"]).default("medium"),
  created_at: z.string().default(() => new Date().toISOString()),
  blocking_tasks: list,
  waiting_for: z.string().default(""),
});

type Services = Pick<AgentServices, "runSkill" | "skillsFor" | "log">;

/** Shows a blocker to the task's caller: as a status update, and in the artifact `blockers`. */
export async function escalate(task: SkillTask, blocker: z.output<typeof blockerSchema>): Promise<void> {
  await Promise.all([
    task.progress(`${blocker.agent} is blocked: ${oneLine(blocker.blocker, 300)}`, { blocker }),
    task.append("blockers", { data: blocker }),
  ]);
}

/** Stores `status/<agent>`. An agent that has failed or is blocked also stores `blockers/<agent>`, which the caller sees. */
export async function publishStatus(
  services: Services,
  task: SkillTask,
  workspace: Workspace | undefined,
  given: z.input<typeof statusSchema>,
): Promise<void> {
  const status = statusSchema.parse({ progress: Number(given.status === "completed"), ...given });
  const { agent, milestone, blockers } = status;
  const blocker =
    blockers.length > 0 &&
    blockerSchema.parse({
      agent,
      blocker: blockers.join("\n").slice(0, 4000) || status.status,
      blocking_tasks: [milestone],
    });
  const store = (kind: string, value: object, ttl: number): Promise<unknown> => {
    const input = {
      operation: "store",
      namespace: NAMESPACE,
      key: `${kind}/${task.id}/${oneLine(agent, 100)}`,
      value,
      ttl,
    };
    return services.runSkill(task, { skill: "memory", input, workspace, key: `${kind}/${agent}` });
  };
  try {
    if (workspace && services.skillsFor(task.caller).some(({ id }) => id === "memory")) {
      await store("status", status, STATUS_TTL_MS);
      if (blocker) await store("blockers", blocker, BLOCKER_TTL_MS);
    } else if (blocker) await escalate(task, blocker);
  } catch (error) {
    task.signal.throwIfAborted();
    services.log.warn(`The status of ${agent} was not stored: ${messageOf(error)}`);
  }
}
