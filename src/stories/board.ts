// What a run keeps in its task's metadata, so that a watcher who comes late sees where each story stands.
import type { Usage } from "../models/usage.ts";
import type { Gate } from "../verify/checks.ts";
import type { RunPlan } from "./run-plan.ts";

/** Under the key `board`. */
export interface Board {
  branch: string;
  gates: readonly Gate[];
  stories: { id: string; title: string; toDo: boolean }[];
}

/** Under the key `story:<id>`. */
export interface StoryStanding {
  event: string;
  attempt: number;
  usage: Usage;
}

export function boardOf({ branch, gates, prd, toDo }: RunPlan): Board {
  const chosen = new Set(toDo);
  return {
    branch: branch.name,
    gates: gates.gates,
    stories: prd.stories.map((story) => ({ id: story.id, title: story.title.slice(0, 100), toDo: chosen.has(story) })),
  };
}
