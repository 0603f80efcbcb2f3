import { onTestFinished } from "vitest";
import type { AgentRun } from "../../src/agent/role.ts";
import { runAgent } from "../../src/agent/run-agent.ts";
import { createGuardedFetch } from "../../src/base/guarded-fetch.ts";
import { Redactor } from "../../src/base/redactor.ts";
import { Telemetry } from "../../src/base/telemetry.ts";
import type { SettingsInput } from "../../src/config/settings.ts";
import { createLanguageServers } from "../../src/lsp/language-servers.ts";
import { McpServers } from "../../src/mcp/servers.ts";
import { createModels } from "../../src/models/models.ts";
import type { Keys } from "../../src/secrets/keys.ts";
import { navigateCode } from "../../src/skills/navigate-code/skill.ts";
import { createRunSkill } from "../../src/tasks/nested-skill.ts";
import type { SkillTask } from "../../src/tasks/skill.ts";
import { SkillSet } from "../../src/tasks/skill-set.ts";
import { workspaceServices } from "./git-repo.ts";
import { type Script, type ScriptOptions, scriptedModel } from "./scripted-model.ts";
import { tempFolder } from "./temp-folder.ts";

/** Keys from a table of providers, which a test may change. */
export function keysFrom(table: Record<string, string> = {}, reload = async () => {}): Keys {
  return {
    find: async (provider) => (table[provider] ? { api_key: table[provider] } : undefined),
    reload,
    howToAdd: (_provider, variables) => `Set ${variables[0]}.`,
  };
}

/** A task with no worker around it. Give a second one the first's `journals` to stand for a restart. */
export function bareTask(journals = new Map<string, string[]>(), given: Partial<SkillTask> = {}) {
  const folder = tempFolder();
  const ending = new AbortController();
  const seen = { progress: [] as string[], metadata: {} as Record<string, unknown>, slots: 0 };
  const task = {
    id: "task",
    contextId: "context",
    caller: { name: "test" },
    parts: [],
    metadata: {},
    signal: ending.signal,
    progress: async (text) => void seen.progress.push(text),
    annotate: (metadata) => Object.assign(seen.metadata, metadata),
    folder: async () => folder,
    journal: (name) => ({
      read: async () => (journals.get(name) ?? []).map((entry) => JSON.parse(entry)),
      append: async (...entries) => {
        journals.set(name, [...(journals.get(name) ?? []), ...entries.map((entry) => JSON.stringify(entry))]);
      },
    }),
    takeSlot: async () => {
      seen.slots++;
      return () => seen.slots--;
    },
    ...given,
  } as SkillTask;
  return { task, journals, seen, abort: (reason: unknown) => ending.abort(reason) };
}

/** The real loop, sandbox and SDKs against a scripted model. */
export async function agentRig(
  script: Script,
  { root = tempFolder(), settings = {}, ...options }: ScriptOptions & { root?: string; settings?: SettingsInput } = {},
) {
  const model = await scriptedModel(script, options);
  onTestFinished(model.close);
  const base = await workspaceServices(root, { ...model.settings, ...settings });
  const basics = { ...base, redactor: new Redactor(), telemetry: new Telemetry(), keys: keysFrom() };
  const [languageServers, skills] = [createLanguageServers(base), new SkillSet()];
  onTestFinished(languageServers.close);
  const services = {
    ...basics,
    models: createModels(basics),
    languageServers,
    mcp: new McpServers(basics),
    fetch: createGuardedFetch(base.settings.fetch.allow, "fetch.allow"),
    runSkill: createRunSkill(skills),
    skillsFor: (caller) => skills.for(caller),
  };
  await skills.add(navigateCode(services), "test");
  const bare = bareTask();
  const role = { name: "test", prompt: "You are a test.", tools: [] };
  const run = (given: Partial<AgentRun> = {}) =>
    runAgent(services, { task: bare.task, role, prompt: "Go.", conversation: "main", ...given });
  return { ...bare, model, services, role, run };
}
