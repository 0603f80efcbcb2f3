import type { AgentServices } from "../agent/role.ts";
import type { Tool } from "../agent/tool.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { bash, jobKill, jobOutput, requestNetwork } from "./bash.ts";
import { applyPatch, edit, multiEdit, undo, write } from "./edit.ts";
import { gitDiff, gitLog, gitStatus } from "./git.ts";
import { move, remove } from "./move.ts";
import { askCaller, todo } from "./planning.ts";
import { fileInfo, read } from "./read.ts";
import { glob, grep, list, tree } from "./search.ts";

const LOOKING: Tool[] = [read, grep, glob, list, tree, fileInfo, gitStatus, gitDiff, gitLog];
const CHANGING: Tool[] = [write, edit, multiEdit, applyPatch, move, remove, undo];
const COMMANDS: Tool[] = [bash, jobOutput, jobKill, requestNetwork];

/** `reader` changes nothing. `coder` edits a worktree and runs commands in it. */
export type Toolset = "reader" | "coder";

export async function toolsFor(toolset: Toolset, _services: AgentServices, _task: SkillTask): Promise<Tool[]> {
  return toolset === "reader" ? LOOKING : [...LOOKING, ...CHANGING, ...COMMANDS, todo, askCaller];
}
