import { hash } from "node:crypto";
import type { AgentServices } from "../agent/role.ts";
import type { Tool } from "../agent/tool.ts";
import type { McpTool } from "../mcp/servers.ts";
import type { SkillTask } from "../tasks/skill.ts";

const LONGEST_NAME = 64;

/** The tools of the configured MCP servers, as `server__tool`. */
export async function mcpTools({ mcp }: AgentServices, task: SkillTask): Promise<Tool[]> {
  const { tools, problems } = await mcp.tools(task.signal);
  for (const problem of problems) await task.progress(problem);
  return tools.map((tool) => {
    // Providers reject a union at the top of a schema. The server still checks it.
    const { anyOf: _any, oneOf: _one, allOf: _all, ...input } = tool.parameters;
    return {
      name: nameOf(tool),
      description: tool.description,
      input,
      parallel: tool.readOnly,
      repeatable: tool.readOnly,
      run: (given, { signal }) => mcp.call(tool, given, task.signal, signal),
    };
  });
}

/** MCP allows longer names than providers do, and dots in them. */
function nameOf({ server, name }: McpTool): string {
  const whole = `${server}__${name}`;
  const plain = whole.replace(/[^\w-]/g, "_");
  if (plain === whole && whole.length <= LONGEST_NAME) return whole;
  return `${plain.slice(0, LONGEST_NAME - 7)}_${hash("sha256", whole).slice(0, 6)}`;
}
