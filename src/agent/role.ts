import type * as z from "zod";
import type { Caller } from "../base/caller.ts";
import type { GuardedFetch } from "../base/guarded-fetch.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Telemetry } from "../base/telemetry.ts";
import type { Settings } from "../config/settings.ts";
import type { LanguageServers } from "../lsp/language-servers.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { Budget } from "../models/budget.ts";
import type { Message } from "../models/model.ts";
import type { Models } from "../models/models.ts";
import type { Peers } from "../peers/peers.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Keys } from "../secrets/keys.ts";
import type { RunSkill, Skill, SkillTask } from "../tasks/skill.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";
import type { Tool } from "./tool.ts";

/** The part of the worker's services that agents and their tools use. */
export interface AgentServices {
  settings: Settings;
  log: Log;
  redactor: Redactor;
  telemetry: Telemetry;
  peers: Peers;
  models: Models;
  sandbox: Sandbox;
  workspaces: Workspaces;
  keys: Keys;
  languageServers: LanguageServers;
  mcp: McpServers;
  /** For URLs that a caller or a model chose, under `fetch.allow`. */
  fetch: GuardedFetch;
  skillsFor(caller: Caller): Skill[];
  runSkill: RunSkill;
}

/** What an agent is: a prompt and some tools. */
export interface Role<Output = unknown> {
  /** `[roles.<name>]` in the settings can give it a model of its own. */
  name: string;
  /** The system prompt. The workspace's AGENTS.md is added to it. */
  prompt: string;
  tools: readonly Tool[];
  /** An object schema. It adds the tool `submit`, which the role must call to end. */
  output?: z.ZodType<Output>;
  /** For a role that must end through a tool of its own: what to tell a model that stops without calling it. */
  reminder?: string;
}

/** One turn of one conversation: a prompt, and the steps until the model stops. */
export interface AgentRun<Output = unknown> {
  task: SkillTask;
  role: Role<Output>;
  prompt: string;
  /** Unique in the task. Runs that give the same name continue one history, one after another. */
  conversation: string;
  /** Unique in the conversation. After a restart, the same turn goes on from its last step, or gives its outcome again. */
  turn?: string;
  /** The worktree that the tools work in. */
  workspace?: Workspace | undefined;
  /** Default: the task's. */
  budget?: Budget;
  /** Earlier messages that the conversation starts from. They must be the same after a restart. */
  history?: readonly Message[];
  /** Put before each line of progress. */
  label?: string;
  /** Default: the task's. */
  signal?: AbortSignal;
  /** Default: the task's. */
  ask?: SkillTask["ask"] | undefined;
  /** The artifact that takes what the model says, as it says it. */
  streamTo?: string;
  /** Called as each reply is saved, so that a checkpoint can share its commit. */
  checkpoint?(): Promise<void>;
  /** Called between steps, to pass on what the caller has said since. */
  followUps?(say: (text: string) => Promise<void>): Promise<void>;
}

/** How a turn ended. `text` is the last thing that the model said. */
export type Outcome<Output = unknown> =
  | { status: "done"; text: string; output: Output }
  | { status: "budget" | "stuck" | "refused"; text: string; reason: string };
