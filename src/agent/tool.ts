import * as z from "zod";
import type { Budget } from "../models/budget.ts";
import type { ToolDefinition } from "../models/model.ts";
import type { SkillTask } from "../tasks/skill.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import type { ClipLimits } from "./clip.ts";
import type { AgentServices } from "./role.ts";

/** Something that a model can call. The loop validates its input, and cuts and scrubs its output. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** A zod schema, or a JSON Schema that the tool checks itself. */
  input: z.ZodType<Input> | Record<string, unknown>;
  /** It may run beside the others like it in one reply. All other tools run in turn. */
  parallel?: boolean;
  /** Running it again is harmless, so a call that a crash cut short is simply repeated. */
  repeatable?: boolean;
  /** The same call several times in a row is normal use, and no sign of a stuck model. */
  polls?: boolean;
  /** An error's message goes to the model, so it should say what to do next. */
  run(input: Input, context: ToolContext): Promise<string>;
}

/** What all the calls of one run share. */
export interface ToolScope {
  services: AgentServices;
  task: SkillTask;
  workspace: Workspace | undefined;
  budget: Budget;
  /** Longer output is cut. */
  limits: ClipLimits;
  /** Fires when the run ends in any way. */
  signal: AbortSignal;
  /** A status update that nothing waits for. docs/agent.md lists the shapes of `data`. */
  report(text: string, data?: object): void;
  /** Gives up the run's slot while `wait` lasts: for a person, a sub-agent or another skill. */
  whileWaiting<T>(wait: () => Promise<T>): Promise<T>;
  /** Pauses the task until the caller replies, holding no slot. */
  ask: SkillTask["ask"];
  /** The run's one instance of that class. It is closed, if it can be, before the run returns. */
  state<State extends object>(kind: new () => State): State;
}

export interface ToolContext extends ToolScope {
  /** Names this call: unique in the task, and the same after a restart. */
  key: string;
  /** Ends the run once this call returns, with `output` (JSON) as its outcome. */
  finish(output: unknown): void;
}

/** A tool throws this to fail the whole run, where any other error would only be shown to the model. */
export class FatalToolError extends Error {
  override name = "FatalToolError";
}

export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}

const definitions = new WeakMap<Tool, ToolDefinition>();

/** The tool as a model sees it. */
export function definitionOf(tool: Tool): ToolDefinition {
  const { name, description, input } = tool;
  const definition = definitions.get(tool) ?? { name, description, parameters: jsonSchemaOf(input) };
  definitions.set(tool, definition);
  return definition;
}

function jsonSchemaOf(input: z.core.$ZodType | Record<string, unknown>): Record<string, unknown> {
  const { $schema: _dialect, ...schema } =
    input instanceof z.core.$ZodType
      ? z.toJSONSchema(input, { io: "input", unrepresentable: "any", override: dropSafeIntegerBounds })
      : input;
  return { type: "object", properties: {}, ...schema };
}

/** zod states these for every integer, and they cost tokens in every request. */
function dropSafeIntegerBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
}
