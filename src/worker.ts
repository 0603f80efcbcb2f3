import { Access } from "./a2a/access.ts";
import { Cards, type Resources } from "./a2a/cards.ts";
import { Handler } from "./a2a/handler.ts";
import { localClient } from "./a2a/local-client.ts";
import type { ListeningServer } from "./a2a/server.ts";
import { OPERATOR } from "./a2a/tokens.ts";
import { Webhooks } from "./a2a/webhooks.ts";
import type { Caller } from "./base/caller.ts";
import { lazy } from "./base/lazy.ts";
import { createLog, type LogOptions } from "./base/log.ts";
import { Redactor } from "./base/redactor.ts";
import { Telemetry } from "./base/telemetry.ts";
import { Repeater } from "./base/timers.ts";
import { loadSettings, type SettingsSources } from "./config/load-settings.ts";
import { createLanguageServers } from "./lsp/language-servers.ts";
import { McpServers } from "./mcp/servers.ts";
import type { Knowledge } from "./memory/knowledge.ts";
import { createModels } from "./models/models.ts";
import { providerNames } from "./models/providers.ts";
import type { LinkStatus, Orchestrators } from "./orchestrators/orchestrators.ts";
import { Handoffs } from "./peers/handoffs.ts";
import { Peers } from "./peers/peers.ts";
import { createSandbox } from "./sandbox/sandbox.ts";
import { createKeys, type KeyStore } from "./secrets/keys.ts";
import { BUILT_IN_SKILLS } from "./skills/built-in.ts";
import { peerSkills } from "./skills/handoff/skill.ts";
import type { Services } from "./skills/services.ts";
import { operatorRoles } from "./skills/specialist-skill.ts";
import { HandoffStore } from "./store/handoff-store.ts";
import { openStore, type Store } from "./store/store.ts";
import { type Abilities, abilitiesOf } from "./tasks/abilities.ts";
import type { TaskClient } from "./tasks/follow-task.ts";
import { createRunSkill } from "./tasks/nested-skill.ts";
import { Recovery } from "./tasks/recovery.ts";
import { Runner } from "./tasks/runner.ts";
import type { Skill } from "./tasks/skill.ts";
import { importSkill } from "./tasks/skill-modules.ts";
import { type SkillReadiness, SkillSet } from "./tasks/skill-set.ts";
import { SlotPool } from "./tasks/slots.ts";
import { TaskFolders } from "./tasks/task-folders.ts";
import { Tasks } from "./tasks/tasks.ts";
import { Audit } from "./telemetry/audit.ts";
import { observedLanguageServers, observedModels, observedSandbox } from "./telemetry/observed.ts";
import { Workspaces } from "./workspace/workspaces.ts";

const DAY_MS = 86_400_000;
const PRUNE_EVERY_MS = 3_600_000;

/** How to make a worker. With nothing given, it reads the settings that `codetether serve` would. */
export interface WorkerOptions extends Partial<SettingsSources> {
  /** Skills of your own, beside the built-in ones and those of `skill_modules`. */
  skills?: readonly Skill[];
  /** Takes each line of the log, as JSON. Default: standard error. */
  writeLog?: LogOptions["write"];
}

/** A worker that has opened its data folder. It runs its own clients' tasks at once, and others' after `listen`. */
export interface Worker {
  /** Reads the keys, serves A2A and resumes unfinished tasks. Gives the URL and the operator's token. */
  listen(): Promise<{ url: string; token: string }>;
  /** An A2A client that needs no port. Default caller: the operator, who may name files outside a workspace. */
  client(caller?: Caller): TaskClient;
  /** Each skill, and what the worker lacks to run it. */
  readiness(): Promise<SkillReadiness[]>;
  /** A workspace's patterns, shared memory and lessons. Its name may be left out where there is only one. */
  knowledge(workspace?: string): Promise<Knowledge>;
  /** Reads the provider keys from Vault again. */
  reloadKeys(): Promise<void>;
  /**
   * Takes no more tasks, lets those at work finish until `deadline` fires (default: after `worker.drain_seconds`), and
   * leaves the rest checkpointed for the next start.
   */
  close(deadline?: AbortSignal): Promise<void>;
}

/** A worker with the parts that the CLI's own commands look into. */
export interface OpenWorker extends Worker {
  services: Services;
  store: Store;
  keys: KeyStore;
  audit: Audit;
  recovery: Recovery;
}

/** Opens a worker. Throws, naming the cause, if the settings, the data folder or a skill can't be used. */
export function createWorker(options: WorkerOptions = {}): Promise<Worker> {
  return openWorker(options);
}

export async function openWorker(options: WorkerOptions): Promise<OpenWorker> {
  const { env = process.env, cwd = process.cwd(), writeLog = (line) => void process.stderr.write(line) } = options;
  const settings = loadSettings({ ...options, env, cwd });
  const redactor = new Redactor();
  const log = createLog({ level: settings.log_level, redactor, write: writeLog });
  const telemetry = new Telemetry();
  const basics = { settings, env, log, redactor, telemetry };
  const ownSkills: [Skill, string][] = (options.skills ?? []).map((skill) => [skill, "the skills option"]);
  for (const file of settings.skill_modules) ownSkills.push([await importSkill(file), file]);
  const keyFile = settings.card.signing_key_file;
  const sign = keyFile ? await (await import("./a2a/card-signing.ts")).createCardSigner(keyFile) : undefined;
  const { url: collector, service_name } = settings.tracing;
  if (collector)
    telemetry.tracer = (await import("./telemetry/tracer.ts")).createTracer(collector, service_name, redactor);

  const store = await openStore(basics);
  const keys = createKeys({ ...basics, providers: providerNames(settings) });
  const skills = new SkillSet();
  const folders = new TaskFolders(settings.data_dir, log, store.fleet?.parts);
  const audit = new Audit(store.journals, folders);
  const services = createServices(basics, { store, keys, skills, audit });
  try {
    const routed = peerSkills(services);
    const local = [
      ...BUILT_IN_SKILLS.map((make): [Skill, string] => [make(services), "codetether"]),
      ...operatorRoles(services).map((skill): [Skill, string] => [skill, "[roles]"]),
      ...ownSkills,
    ];
    for (const [skill, origin] of local)
      if (!routed.some(({ id }) => id === skill?.id)) await skills.add(skill, origin);
    for (const skill of routed) await skills.add(skill, "[peers]");
  } catch (error) {
    await store.close();
    throw error;
  }

  const slots = new SlotPool(settings.worker.concurrency);
  const workspacesOf = (caller: Caller): string[] => services.workspaces.namesFor(caller);
  const running = {
    store,
    folders,
    log,
    skills,
    slots,
    telemetry,
    writer: { commits: store.commits, redactor, presence: store.presence },
  };
  const runner = new Runner(running);
  const tasks = new Tasks({
    ...running,
    runner,
    workspacesOf,
    defaultSkill: settings.default_skill,
    openTaskLimit: settings.limits.open_tasks,
  });
  const abilities = async (): Promise<Abilities> =>
    abilitiesOf(
      await skills.readiness(),
      ownSkills.map(([skill]) => skill),
      Object.keys(settings.workspaces),
    );
  const recovery = new Recovery({ store, runner, log, abilities });
  const webhooks = new Webhooks({ store, log, allow: settings.push.allow });
  const resourcesOf = async (caller: Caller): Promise<Resources> => ({
    workspaces: workspacesOf(caller),
    models: await services.models.describe(),
    modelChoices: await services.models.choices(),
    // A fault in [navigation] is for a question to report, and must not take the card down.
    languageServers: await services.languageServers.status(workspacesOf(caller)).catch(() => []),
  });
  const cards = new Cards({ settings, skills, sign, resourcesOf });
  const handler = new Handler({ tasks, cards, webhooks, log });
  const pruning = new Repeater(async () => {
    const days = settings.worker.retention_days;
    if (days) await store.tasks.prune(Date.now() - days * DAY_MS);
    await folders.tidy(Date.now(), async (id) => {
      const row = await store.tasks.row(id);
      return row && row.owner === null && !runner.isCleaningUp;
    });
    return PRUNE_EVERY_MS;
  }, log);

  let server: ListeningServer | undefined;
  let orchestrators: Orchestrators | undefined;
  let closing: Promise<void> | undefined;
  const notReady = (): string | undefined =>
    runner.phase === "running" ? (store.commits.failure ?? store.fleet?.presence.failure) : "The worker is stopping.";

  const metrics = async (): Promise<string> =>
    (await import("./telemetry/metrics.ts")).renderMetrics({ telemetry, store, slots });

  async function close(deadline: AbortSignal): Promise<void> {
    await Promise.all([recovery.stop(), tasks.dispatch?.stop(), pruning.stop()]);
    await runner.stop(deadline);
    await services.handoffs.stop();
    await Promise.all([tasks.stop(), webhooks.stop(), orchestrators?.stop(), server?.close(), keys.close()]);
    await Promise.all([services.languageServers.close(), telemetry.tracer?.close()]);
    await store.close();
  }

  return {
    services,
    store,
    keys,
    audit,
    recovery,
    async listen(): ReturnType<Worker["listen"]> {
      const access = new Access(settings, env, redactor);
      const [{ listen }] = await Promise.all([import("./a2a/server.ts"), keys.load()]);
      if (store.fleet) {
        const { Dispatch } = await import("./tasks/dispatch.ts");
        const room = { concurrency: settings.worker.concurrency, openTaskLimit: settings.limits.open_tasks };
        tasks.dispatch = new Dispatch({ store, runner, log, abilities, recovery, fleet: store.fleet, ...room });
      }
      if (settings.orchestrators.length > 0) {
        const { Orchestrators } = await import("./orchestrators/orchestrators.ts");
        const capacity = (): number => (runner.phase === "running" ? slots.free : 0);
        orchestrators = new Orchestrators({ ...basics, keys, store, skills, tasks, cards, handler, access, capacity });
      }
      await tasks.dispatch?.start();
      const links = (): LinkStatus[] => orchestrators?.statuses ?? [];
      server = await listen({ settings, handler, cards, access, log, notReady, metrics, links });
      if (!store.fleet) await recovery.start();
      orchestrators?.start();
      webhooks.startDelivering();
      services.handoffs.start();
      pruning.runIn(0);
      return { url: server.url, token: access.token };
    },
    client: (caller = { name: OPERATOR, local: true }) => localClient(handler, caller),
    knowledge: async (workspace) =>
      services.knowledge(await services.workspaces.forTask({ caller: { name: OPERATOR }, input: { workspace } })),
    readiness: () => skills.readiness(),
    async reloadKeys(): Promise<void> {
      await keys.reload();
      if (server) await (tasks.dispatch ?? recovery).start();
    },
    close(deadline = AbortSignal.timeout(settings.worker.drain_seconds * 1000)): Promise<void> {
      closing ??= close(deadline);
      return closing;
    },
  };
}

function createServices(
  basics: Pick<Services, "settings" | "env" | "log" | "redactor" | "telemetry">,
  { store, keys, skills, audit }: { store: Store; keys: KeyStore; skills: SkillSet; audit: Audit },
): Services {
  const { settings, log, telemetry } = basics;
  const sandbox = observedSandbox(createSandbox(basics), telemetry, audit);
  const guardedFetch = lazy(async () =>
    (await import("./base/guarded-fetch.ts")).createGuardedFetch(settings.fetch.allow, "fetch.allow"),
  );
  const peers = new Peers({ ...basics, keys });
  const workspaces = new Workspaces({ ...basics, sandbox });
  const knowledge = lazy(async () =>
    (await import("./memory/knowledge.ts")).createKnowledge({ ...basics, store, workspaces, sandbox }),
  );
  return {
    ...basics,
    sandbox,
    keys,
    mcp: new McpServers({ ...basics, sandbox }),
    peers,
    handoffs: new Handoffs(new HandoffStore(store.db), peers, log),
    journals: store.journals,
    models: observedModels(createModels({ settings, keys, log }), telemetry),
    workspaces,
    knowledge: async (workspace) => (await knowledge())(workspace),
    languageServers: observedLanguageServers(createLanguageServers({ ...basics, sandbox }), telemetry),
    fetch: async (url, init) => (await guardedFetch())(url, init),
    runSkill: createRunSkill(skills),
    skillsFor: (caller) => skills.for(caller),
  };
}
