import { mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { Refused } from "../../lsp/connection.ts";
import type { ServerStatus } from "../../lsp/language-servers.ts";
import type { Services } from "../../skills/services.ts";
import { note } from "../terminal.ts";
import { check, type Finding, Warning } from "./findings.ts";

/** One finding for each server that some kind of file would go to. With no signal, none is started. */
export async function* checkLanguageServers(services: Services, signal?: AbortSignal): AsyncGenerator<Finding> {
  const { prefer, servers: configured } = services.settings.navigation;
  const servers = await services.languageServers.status([]).catch(messageOf);
  if (typeof servers === "string") return yield { check: "language servers", status: "fault", detail: servers };
  const takerOf = (extension: string): ServerStatus | undefined => {
    const able = servers.filter(({ extensions }) => extensions.includes(extension));
    return able.find(({ name, install }) => !install || prefer.includes(name)) ?? able[0];
  };

  for (const server of servers) {
    const { name, install } = server;
    const extension = server.extensions.find((each) => takerOf(each) === server);
    if (!extension) continue;
    const Trouble = prefer.includes(name) || Object.hasOwn(configured, name) ? Error : Warning;
    yield await check(name, async () => {
      if (install) throw new Trouble(`To navigate ${extension} files, install it: ${install}`);
      if (!signal) return `Found, for ${extension} files. It was not started.`;
      await askAboutEmptyFile(services, extension, signal).catch((error: unknown) => {
        throw new Trouble(messageOf(error));
      });
      return `It started, and answered about a ${extension} file.`;
    });
  }
}

/** A program can be there and not start, as rustup's proxy is before its component is added. */
async function askAboutEmptyFile(
  { settings, languageServers }: Services,
  extension: string,
  signal: AbortSignal,
): Promise<void> {
  // Always the same folder, since a server keeps a cache for each.
  const folder = join(settings.data_dir, "navigation", `trial${extension}`);
  const file = `empty${extension}`;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(join(folder, file), "");
  const workspace = { name: "trial", root: await realpath(folder), settings: { network: false } };
  try {
    const { reason } = await languageServers.ask(
      workspace,
      { operation: "document-symbols", file },
      { signal, onWait: note },
    );
    if (reason) throw new Error(`It started, and did not answer in full: ${reason}`);
  } catch (error) {
    // A refusal is an answer too: the file belongs to no project.
    if (!(error instanceof Refused)) throw error;
  } finally {
    await languageServers.stopFor(workspace.root);
  }
}
