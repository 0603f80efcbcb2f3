import type { Caller } from "../base/caller.ts";
import type { Environment } from "../base/environment.ts";
import type { GuardedFetch } from "../base/guarded-fetch.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Telemetry } from "../base/telemetry.ts";
import type { Settings } from "../config/settings.ts";
import type { LanguageServers } from "../lsp/language-servers.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { Knowledge } from "../memory/knowledge.ts";
import type { Models } from "../models/models.ts";
import type { Peers } from "../peers/peers.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Keys } from "../secrets/keys.ts";
import type { Journals } from "../store/journals.ts";
import type { RunSkill, Skill } from "../tasks/skill.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";

/** What the built-in skills are made with. Each part loads its engine on first use. */
export interface Services {
  settings: Settings;
  env: Environment;
  log: Log;
  redactor: Redactor;
  telemetry: Telemetry;
  peers: Peers;
  journals: Journals;
  keys: Keys;
  mcp: McpServers;
  models: Models;
  sandbox: Sandbox;
  workspaces: Workspaces;
  languageServers: LanguageServers;
  /** For URLs that a caller or a model chose, under `fetch.allow`. */
  fetch: GuardedFetch;
  /** The workspace's patterns, shared memory and lessons. */
  knowledge(workspace: Workspace): Promise<Knowledge>;
  runSkill: RunSkill;
  skillsFor(caller: Caller): Skill[];
}
