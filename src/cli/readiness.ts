import type { SkillReadiness } from "../tasks/skill-set.ts";

/** The skills that can't run, gathered under what they lack. */
export function describeMissing(readiness: SkillReadiness[]): string {
  const lacking = new Map<string, string[]>();
  for (const { skill, missing } of readiness)
    if (missing) lacking.set(missing, [...(lacking.get(missing) ?? []), skill.id]);
  return [...lacking].map(([missing, ids]) => `\nNot ready: ${ids.join(", ")}\n  ${missing}`).join("");
}
