import { messageOf } from "../../base/errors.ts";
import type { Job } from "../job.ts";

const SKILL = "test-patterns";

/** The bank only helps, so the work goes on without it. */
export async function askBank(job: Job, key: string, input: Record<string, unknown>): Promise<string> {
  const { services, task } = job;
  if (!services.skillsFor(task.caller).some(({ id }) => id === SKILL)) return "";
  try {
    return (await services.runSkill(task, { skill: SKILL, input, workspace: await job.worktree(), key: `bank/${key}` }))
      .text;
  } catch (error) {
    task.signal.throwIfAborted();
    services.log.warn(`The pattern bank was not used: ${messageOf(error)}`);
    return "";
  }
}
