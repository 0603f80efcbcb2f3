import { once } from "node:events";
import { statSync } from "node:fs";
import { relative } from "node:path";
import { tokenFileIn } from "../a2a/tokens.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { packageFile } from "../base/package-files.ts";
import { withoutCredentials } from "../base/without-credentials.ts";
import { type OpenWorker, openWorker } from "../worker.ts";
import { writeDaemonLog } from "./log-lines.ts";
import type { CommonOptions } from "./options.ts";
import { describeMissing } from "./readiness.ts";
import { releaseMemory } from "./release-memory.ts";
import { print } from "./terminal.ts";

/** After the code cache has been saved, since collecting drops compiled code. */
const SETTLE_MS = 700;

export async function serve(options: CommonOptions & { host?: string; port?: number }): Promise<void> {
  const { config, dataDir, host, port, workspace: workspaces } = options;
  const stopping = new AbortController();
  const hurry = new AbortController();
  const stopped = once(stopping.signal, "abort");
  let firstSignalAt = 0;
  const stop = (): void => {
    firstSignalAt ||= Date.now();
    // npm passes on a Ctrl-C that the terminal has already sent, and that pair is one request.
    (Date.now() - firstSignalAt > 500 ? hurry : stopping).abort();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);

  const worker = await openWorker({ config, dataDir, host, port, workspaces, writeLog: writeDaemonLog });
  const { log, settings } = worker.services;
  process.on("SIGHUP", () =>
    worker.reloadKeys().catch((error: unknown) => log.error(`The keys were not reread. ${messageOf(error)}`)),
  );
  // One skill's forgotten promise must not end every other task.
  process.on("unhandledRejection", (error) =>
    log.error({ stack: (error as Error | undefined)?.stack }, `Unhandled: ${messageOf(error)}`),
  );
  try {
    for (const [name, { path }] of Object.entries(settings.workspaces)) {
      if (path && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
        throw new InputError(`Workspace "${name}": there is no folder ${path}.`);
    }
    const { url } = await worker.listen();
    print(`listening on ${url}`);
    if (!options.json) print(await welcome(worker, url, options));
    setTimeout(() => releaseMemory().catch(() => undefined), SETTLE_MS).unref();
    await stopped;
    log.info(
      `Stopping. Tasks at work have ${settings.worker.drain_seconds} s to finish; signal again to checkpoint them now.`,
    );
    setTimeout(() => hurry.abort(), settings.worker.drain_seconds * 1000).unref();
  } finally {
    await worker.close(hurry.signal);
  }
}

async function welcome(
  { services: { settings, env }, readiness }: OpenWorker,
  url: string,
  options: CommonOptions,
): Promise<string> {
  const skills = await readiness();
  const ready = skills.filter(({ missing }) => !missing).map(({ skill }) => skill.id);
  const token = env.CODETETHER_AUTH_TOKEN ? "in CODETETHER_AUTH_TOKEN" : tokenFileIn(settings.data_dir);
  const workspaces = Object.entries(settings.workspaces);
  const own = workspaces.find(([, { path }]) => path === packageFile("."));
  const [name] = own ?? workspaces[0] ?? [];
  const example = [
    ...(own ? ["node", relative(process.cwd(), packageFile("dist/cli.cjs"))] : ["codetether"]),
    ...["nav", "references", own ? "openWorker" : "SYMBOL", "--url", url],
    ...(workspaces.length > 1 && name ? ["--workspace", name] : []),
    ...(options.dataDir || options.config ? ["--data-dir", settings.data_dir] : []),
  ];
  return [
    `Token: ${settings.auth.required ? token : "not required"}`,
    `Workspaces: ${workspaces.map(([name, { path, url }]) => `${name} (${path ?? withoutCredentials(url ?? "")})`).join(", ")}`,
    `Ready: ${ready.join(", ")}${describeMissing(skills)}`,
    `\nTry this in another terminal:\n  ${example.map(shellWord).join(" ")}`,
  ].join("\n");
}

function shellWord(word: string): string {
  return /^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
