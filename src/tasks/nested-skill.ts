import { hash } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { following } from "../base/signals.ts";
import type { RunSkill, SkillTask } from "./skill.ts";
import type { SkillSet } from "./skill-set.ts";

/** Runs a skill as part of another's task: the same slots, status and caller, with its own checkpoint and journals. */
export function createRunSkill(skills: SkillSet): RunSkill {
  return async (parent, { skill, input, text = "", parts = [], workspace, key, signal, budget }) => {
    // A model chose this input, so the operator's own right to name any file does not carry over.
    const caller = { ...parent.caller, local: false };
    const job = await skills.prepare(caller, skill, input, text);
    const checkpoints = parent.journal<{ value: unknown }>(`${key}/checkpoint`);

    const task: Omit<SkillTask, "signal"> = {
      ...parent,
      caller,
      text,
      input: job.input,
      parts,
      checkpoint: (await checkpoints.read()).at(-1)?.value,
      calledFrom: { task: parent, workspace, budget },
      save: (value) => checkpoints.append({ value }),
      journal: (name, scope = "task") => parent.journal(scope === "task" ? `${key}/${name}` : name, scope),
      takeFollowUps: () => [],
      async folder(): Promise<string> {
        const folder = join(await parent.folder(), `call-${hash("sha256", key).slice(0, 12)}`);
        await mkdir(folder, { recursive: true });
        return folder;
      },
    };
    return following([parent.signal, ...(signal ? [signal] : [])], (own) =>
      job.skill.run({ ...task, signal: own.signal }).finally(() => own.abort()),
    );
  };
}
