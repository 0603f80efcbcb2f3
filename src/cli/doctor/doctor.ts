import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Access } from "../../a2a/access.ts";
import { createLog } from "../../base/log.ts";
import { Redactor } from "../../base/redactor.ts";
import { loadSettings } from "../../config/load-settings.ts";
import { openStore } from "../../store/store.ts";
import { type OpenWorker, openWorker } from "../../worker.ts";
import { sourcesOf } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { EXIT, print, printJson } from "../terminal.ts";
import { check, type Finding, warning } from "./findings.ts";
import { checkModels, checkOrchestrators, checkPeers } from "./remote-checks.ts";
import { checkLanguageServers, checkWorkspace } from "./workspace-checks.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };
const NAME_WIDTH = 22;

type DoctorOptions = CommonOptions & { quick?: boolean };

export async function doctor(options: DoctorOptions): Promise<void> {
  const findings: Finding[] = [];
  const redactor = new Redactor();
  for await (const finding of examine(options, redactor)) {
    findings.push(finding);
    const { check: name, status, detail } = finding;
    if (!options.json) print(`${MARKS[status]} ${name.padEnd(NAME_WIDTH)} ${detail.replaceAll("\n", "\n    ")}`);
  }
  const [faults, warnings] = ["fault", "warning"].map(
    (kind) => findings.filter(({ status }) => status === kind).length,
  );
  if (options.json) printJson({ ok: faults === 0, findings });
  else print(`\n${faults} fault${faults === 1 ? "" : "s"}, ${warnings} warning${warnings === 1 ? "" : "s"}.`);
  if (faults) process.exitCode = EXIT.incomplete;
}

async function* examine(options: DoctorOptions, redactor: Redactor): AsyncGenerator<Finding> {
  const sources = sourcesOf(options);
  const settings = await check(
    "settings",
    () => loadSettings(sources).file ?? "No file, so the defaults. To write one: codetether init",
  );
  yield settings;
  if (settings.status === "fault") return;

  const database = await check("database", async () => {
    const log = createLog({ level: "silent", redactor, write: () => {} });
    const loaded = loadSettings(sources);
    const store = await openStore({ settings: loaded, log, redactor });
    await store.tasks.callers().finally(() => store.close());
    return store.fleet ? "PostgreSQL" : `SQLite, in ${loaded.data_dir}`;
  });
  yield database;
  if (database.status === "fault") return yield warning("the rest", "Not checked, since it needs the database.");

  let worker: OpenWorker | undefined;
  yield await check("skills and clients", async () => {
    worker = await openWorker({ ...sources, writeLog: () => {} });
    const { settings, env, redactor, skillsFor } = worker.services;
    new Access(settings, env, redactor);
    return `${skillsFor({ name: "" }).length} skills; ${Object.keys(settings.clients).length} clients besides the operator`;
  });
  if (!worker) return yield warning("the rest", "Not checked, since the worker can't start.");

  // Gates run in worktrees, which an interruption must not leave behind.
  const interruption = new AbortController();
  process.once("SIGINT", () => interruption.abort(new Error("Interrupted.")));
  try {
    for await (const finding of examineWorker(worker, options.quick ?? false, interruption.signal)) {
      interruption.signal.throwIfAborted();
      yield { ...finding, detail: worker.services.redactor.scrub(finding.detail) };
    }
  } finally {
    await worker.close(AbortSignal.abort());
  }
}

async function* examineWorker(worker: OpenWorker, isQuick: boolean, signal: AbortSignal): AsyncGenerator<Finding> {
  const { services, keys } = worker;
  const { settings, sandbox } = services;
  const vault = await check("vault", async () => {
    await keys.load();
    return settings.vault.address ?? "Not set, so keys come from the environment.";
  });
  yield vault;
  if (vault.status === "fault") yield warning("models", "Not checked, since their keys are in Vault.");
  else yield* checkModels(services, isQuick, signal);

  const lacking = await sandbox.missing();
  if (lacking) yield { check: "sandbox", status: "fault", detail: lacking };
  else if (settings.sandbox === "none")
    yield warning(
      "sandbox",
      'Off: commands can reach all that the worker can. Remove sandbox = "none" unless the worker is in a container.',
    );
  else yield { check: "sandbox", status: "ok", detail: "A command ran in it, and could not read a file outside." };

  const git = await check(
    "git",
    async () => (await promisify(execFile)("git", ["--version"])).stdout.trim(),
    "Install git, and put it on the PATH.",
  );
  yield git;
  for (const name of git.status === "ok" ? Object.keys(settings.workspaces) : [])
    yield* checkWorkspace(services, name, !isQuick && !lacking, signal);
  yield* checkLanguageServers(services);
  yield* checkOrchestrators(worker);
  yield* checkPeers(services);
}
