import type { AgentServices } from "../agent/role.ts";
import type { Tool } from "../agent/tool.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { bash, jobKill, jobOutput, requestNetwork } from "./bash.ts";
import { applyPatch, edit, multiEdit, undo, write } from "./edit.ts";
import { gitDiff, gitLog, gitStatus } from "./git.ts";
import { handoffTool } from "./handoff.ts";
import { memory, testPatterns } from "./knowledge.ts";
import { mcpTools } from "./mcp.ts";
import { move, remove } from "./move.ts";
import { askCaller, todo } from "./planning.ts";
import { fileInfo, read } from "./read.ts";
import { glob, grep, list, tree } from "./search.ts";
import { analyse, navigate, renameSymbol } from "./skills.ts";
import { subAgentTool } from "./sub-agent.ts";
import { webFetch, webSearch } from "./web.ts";

const LOOKING: Tool[] = [read, grep, glob, list, tree, fileInfo, gitStatus, gitDiff, gitLog, navigate, analyse];
const CHANGING: Tool[] = [write, edit, multiEdit, applyPatch, renameSymbol, move, remove, undo];
const COMMANDS: Tool[] = [bash, jobOutput, jobKill, requestNetwork];

/** A caller who may not use the skill does not get its tool. */
const SKILL_BEHIND = new Map<Tool, string>([
  [navigate, "navigate-code"],
  [renameSymbol, "navigate-code"],
  [analyse, "answer-with-rlm"],
  [memory, "memory"],
  [testPatterns, "test-patterns"],
]);

/**
 * Each has all of the one before. `reader` looks at the workspace. `researcher` also has the web and shared memory. `adviser` also has
 * sub-agents, MCP servers and the caller. `coder` also edits a worktree and runs commands in it.
 */
export type Toolset = "reader" | "researcher" | "adviser" | "coder";

export async function toolsFor(toolset: Toolset, services: AgentServices, task: SkillTask): Promise<Tool[]> {
  const { settings } = services;
  const skills = services.skillsFor(task.caller).map(({ id }) => id);
  const allowed = (tool: Tool): boolean => !SKILL_BEHIND.has(tool) || skills.includes(SKILL_BEHIND.get(tool) ?? "");

  const reader = LOOKING.filter(allowed);
  if (toolset === "reader") return reader;
  const researcher = [
    ...reader,
    ...[memory].filter(allowed),
    ...(settings.web_fetch ? [webFetch] : []),
    ...(settings.web_search ? [webSearch] : []),
  ];
  if (toolset === "researcher") return researcher;
  const handoff = skills.includes("handoff") ? [handoffTool(services)] : [];
  const coding = toolset === "coder" ? [...CHANGING, ...COMMANDS, testPatterns].filter(allowed) : [];
  return [
    ...researcher,
    ...coding,
    todo,
    askCaller,
    subAgentTool(researcher),
    ...handoff,
    ...(await mcpTools(services, task)),
  ];
}
