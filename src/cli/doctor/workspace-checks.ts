import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { oneLine } from "../../agent/clip.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import type { Services } from "../../skills/services.ts";
import { findGates } from "../../verify/gates.ts";
import { Verifier } from "../../verify/verifier.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import { note } from "../terminal.ts";
import { check, type Finding, warning } from "./findings.ts";

export async function* checkWorkspace(
  services: Services,
  name: string,
  runsGates: boolean,
  signal: AbortSignal,
): AsyncGenerator<Finding> {
  const { workspaces } = services;
  const label = `workspace ${name}`;
  let workspace: Workspace | undefined;
  const found = await check(
    label,
    async () => {
      workspace = await workspaces.forTask({ caller: { name: "" }, input: { workspace: name } });
      return workspace.root;
    },
    `Correct [workspaces.${name}] in the settings.`,
  );
  if (!workspace) return yield found;

  const folder = await mkdtemp(join(services.settings.data_dir, "doctor-"));
  try {
    const repository = await workspaces.repository(workspace, folder);
    const { commit } = await repository.head();
    yield { ...found, detail: `${workspace.root}, at ${commit.slice(0, 8)}` };
    yield* checkGates(services, repository, commit, runsGates ? signal : undefined);
  } catch (error) {
    // A folder that is no repository can still be read and navigated.
    yield { check: label, status: error instanceof InputError ? "warning" : "fault", detail: messageOf(error) };
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** They run as a story's would: in the sandbox, on a clean checkout of the commit. With no signal, they are only listed. */
async function* checkGates(
  { settings, fetch }: Services,
  repository: Repository,
  commit: string,
  signal: AbortSignal | undefined,
): AsyncGenerator<Finding> {
  const { name } = repository.options.workspace;
  const { gates, source } = await findGates(repository, commit, []);
  const commands = gates.map(({ command }) => command).join("; ");
  if (gates.length === 0)
    return yield warning(
      "gates",
      `None was found in ${name}, so each PRD must give its own. Or put gates = { test = "COMMAND" } under [workspaces.${name}].`,
    );
  if (!signal) return yield { check: "gates", status: "ok", detail: `From ${source}, and not run: ${commands}` };

  note(`Running ${commands} (--quick skips this) ...`);
  const verifier = new Verifier({
    repository,
    gates,
    timeoutMs: settings.implement.gate_minutes * 60_000,
    fetch,
    signal,
  });
  for (const { gate, result } of await verifier.survey(await repository.treeOf(commit))) {
    const fix = `If it passes in your checkout, commit what it needs, or set setup, lend or network under [workspaces.${name}] (docs/sandbox.md).`;
    yield result.ok
      ? { check: `gate ${gate.name}`, status: "ok", detail: `${gate.command} passes in the sandbox.` }
      : {
          check: `gate ${gate.name}`,
          status: "fault",
          detail: `${gate.command} fails in the sandbox: ${oneLine(result.problem, 400)}\n${fix}`,
        };
  }
}
