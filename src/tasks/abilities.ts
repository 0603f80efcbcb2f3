import type { AcceptedEvent } from "./events.ts";
import { route } from "./routing.ts";
import type { Skill } from "./skill.ts";
import type { SkillReadiness } from "./skill-set.ts";

/** What a worker can run now. */
export interface Abilities {
  skills: Record<string, { usesModel: boolean; usesWorkspace: boolean }>;
  workspaces: string[];
}

/** What a task asks of the worker that runs it. */
export interface Needs {
  skill: string;
  /** The workspace that it names. */
  workspace: string | undefined;
  /** Those that its caller could use when it was accepted. */
  workspaces: readonly string[];
}

/** `ownSkills` are the operator's, which unlike the built-in ones work without a workspace. */
export function abilitiesOf(readiness: SkillReadiness[], ownSkills: readonly Skill[], workspaces: string[]): Abilities {
  const skills = readiness
    .filter(({ missing }) => !missing)
    .map(({ skill }) => [skill.id, { usesModel: Boolean(skill.usesModel), usesWorkspace: !ownSkills.includes(skill) }]);
  return { skills: Object.fromEntries(skills), workspaces: workspaces.toSorted() };
}

export function needsOf({ skill, message, caller }: Pick<AcceptedEvent, "skill" | "message" | "caller">): Needs {
  const { workspace } = route(message, skill).input;
  const workspaces = caller.workspaces ?? [];
  return { skill, workspace: workspaces.find((name) => name === workspace), workspaces };
}

/** What a worker lacks to run the task, if anything. */
export function lacks({ skills, workspaces }: Abilities, needs: Needs): string | undefined {
  if (!Object.hasOwn(skills, needs.skill)) return `the skill ${needs.skill}`;
  const choices = needs.workspace ? [needs.workspace] : skills[needs.skill]?.usesWorkspace ? needs.workspaces : [];
  if (choices.length === 0 || choices.some((name) => workspaces.includes(name))) return undefined;
  return `the workspace ${choices.join(" or ")}`;
}
