import { execFile } from "node:child_process";
import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { Access } from "../../a2a/access.ts";
import { counted } from "../../base/counted.ts";
import { messageOf } from "../../base/errors.ts";
import { createLog } from "../../base/log.ts";
import { Redactor } from "../../base/redactor.ts";
import { loadSettings } from "../../config/load-settings.ts";
import type { Settings } from "../../config/settings.ts";
import { openStore } from "../../store/store.ts";
import { type OpenWorker, openWorker } from "../../worker.ts";
import { sourcesOf } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { EXIT, print, printJson } from "../terminal.ts";
import { check, type Finding, warning } from "./findings.ts";
import { checkLanguageServers } from "./language-server-checks.ts";
import { checkOrchestrators } from "./orchestrator-checks.ts";
import { checkModels, checkPeers } from "./remote-checks.ts";
import { checkWorkspace } from "./workspace-checks.ts";

const MARKS = { ok: "✓", warning: "!", fault: "✗" };
const NAME_WIDTH = 22;
/** PostgreSQL says what is wrong, and not what to do. */
const DATABASE_FIXES: [RegExp, string][] = [
  [/password|role ".*" does not exist/, "Correct the user and the password in the URL, with %40 for @ and %23 for #."],
  [/database ".*" does not exist/, "Correct its name, or make it with createdb."],
  [/permission denied/, "Make the user its owner: ALTER DATABASE name OWNER TO user."],
  [/can't be reached/, "Start it, or correct the host and the port."],
];

type DoctorOptions = CommonOptions & { quick?: boolean };

export async function doctor(options: DoctorOptions): Promise<void> {
  const findings: Finding[] = [];
  for await (const finding of examine(options)) {
    findings.push(finding);
    const { check: name, status, detail } = finding;
    if (!options.json) print(`${MARKS[status]} ${name.padEnd(NAME_WIDTH)} ${detail.replaceAll("\n", "\n    ")}`);
  }
  const total = (kind: Finding["status"]): number => findings.filter(({ status }) => status === kind).length;
  const faults = total("fault");
  if (options.json) printJson({ ok: faults === 0, findings });
  else print(`\n${counted(faults, "fault")}, ${counted(total("warning"), "warning")}.`);
  if (faults) process.exitCode = EXIT.incomplete;
}

async function* examine(options: DoctorOptions): AsyncGenerator<Finding> {
  const sources = sourcesOf(options);
  const settings = await check(
    "settings",
    () => loadSettings(sources).file ?? "No file, so the defaults. To write one: codetether init",
  );
  yield settings;
  if (settings.status === "fault") return;

  const database = await checkDatabase(loadSettings(sources));
  yield database;
  if (database.status === "fault") return yield warning("the rest", "Not checked, since it needs the database.");

  let worker: OpenWorker | undefined;
  yield await check("skills and clients", async () => {
    worker = await openWorker({ ...sources, writeLog: () => {} });
    const { settings, env, redactor, skillsFor } = worker.services;
    new Access(settings, env, redactor);
    return `${skillsFor({ name: "" }).length} skills; ${counted(Object.keys(settings.clients).length, "client")} besides the operator`;
  });
  if (!worker) return yield warning("the rest", "Not checked, since the worker can't start.");
  const { tls } = worker.services.settings.server;
  if (tls) yield await check("tls", () => describeCertificate(tls), "Correct server.tls in the settings.");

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

function checkDatabase(settings: Settings): Promise<Finding> {
  const redactor = new Redactor();
  const log = createLog({ level: "silent", redactor, write: () => {} });
  return check("database", async () => {
    const store = await openStore({ settings, log, redactor }).catch((error: unknown) => {
      const cause = redactor.scrub(messageOf(error));
      const [, fix] = DATABASE_FIXES.find(([pattern]) => pattern.test(cause)) ?? [];
      throw new Error(fix ? `${cause.replace(/\.?$/, ".")} ${fix}` : cause);
    });
    await store.tasks.callers().finally(() => store.close());
    return store.fleet ? "PostgreSQL" : `SQLite, in ${settings.data_dir}`;
  });
}

function describeCertificate({ cert_file, key_file }: { cert_file: string; key_file: string }): string {
  const certificate = new X509Certificate(readFileSync(cert_file));
  if (!certificate.checkPrivateKey(createPrivateKey(readFileSync(key_file))))
    throw new Error("The key is not the certificate's.");
  if (Date.parse(certificate.validTo) < Date.now())
    throw new Error(`The certificate ran out on ${certificate.validTo}.`);
  return `The certificate is valid until ${certificate.validTo}.`;
}

async function* examineWorker(worker: OpenWorker, isQuick: boolean, signal: AbortSignal): AsyncGenerator<Finding> {
  const { services, keys } = worker;
  const { settings, sandbox } = services;
  const vault = await check("vault", async () => {
    await keys.load();
    return settings.vault.address ?? "Not set, so keys come from the environment.";
  });
  yield vault;
  if (vault.status === "fault") yield warning("model", "Not checked, since their keys are in Vault.");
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
  yield* checkLanguageServers(services, isQuick ? undefined : signal);
  yield* checkOrchestrators(worker);
  yield* checkPeers(services);
}
