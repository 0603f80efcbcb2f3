import { posix } from "node:path";
import { escapeRegExp } from "../../base/escape-regexp.ts";
import type { Job } from "../job.ts";
import type { Reading } from "../lab.ts";
import { enclosingFunction } from "../places.ts";
import type { Alert } from "../toolchains/toolchain.ts";
import type { Finding, Scan } from "./findings.ts";

export interface Scanned {
  scans: Scan[];
  findings: Finding[];
}

const LOCK_FILES = { cargo: ["Cargo.lock"], npm: ["package-lock.json"], python: ["requirements.txt"], go: [] };
/** What decides which hosts a dependency scanner talks to, and what it may build. */
const STEERS_SCANNER =
  /(^|\/)(\.npmrc|\.cargo\/.*|rust-toolchain.*|package(-lock)?\.json|Cargo\.(toml|lock)|go\.(mod|sum|work)|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt)$/;

/** Runs each toolchain's dependency scanner and its linter's security rules. */
export async function scan(job: Job, tree: string): Promise<Scanned> {
  const { project, repository, services, task } = job;
  const { advisories, scanner_network } = services.settings.specialists;
  const { commit: head } = await repository.head();
  // Only a commit of the user's gets the network. It will do for any tree that has the same dependencies.
  const isUsers = !(await repository.changes(head, tree)).some(({ path }) => STEERS_SCANNER.test(path));
  const network = scanner_network && isUsers;
  const scanned: Scanned = { scans: [], findings: [] };

  async function add(reading: Reading<Alert[]>, manifests: readonly string[]): Promise<void> {
    if (reading.status !== "ran") return void scanned.scans.push(reading);
    scanned.scans.push({ tool: reading.tool, status: "ran" });
    const texts = new Map<string, string>();
    for (const { place, dependency = "", ...alert } of reading.value) {
      const file = place ? posix.normalize(place.file) : (manifests.find(project.facts.has) ?? "");
      const text = texts.get(file) ?? (await project.text(tree, file)) ?? "";
      texts.set(file, text);
      const named = new RegExp(`(^|["\\s/])${escapeRegExp(dependency)}["\\s=]`, "i");
      const line = place?.line ?? Math.max(1, text.split("\n").findIndex((each) => named.test(each)) + 1);
      scanned.findings.push({
        ...alert,
        source: reading.tool,
        file,
        line,
        function: place && enclosingFunction(text, line),
        fixed: false,
      });
    }
  }

  for (const toolchain of project.toolchains) {
    const { id, securityLint, manifests } = toolchain;
    const source = advisories[id];
    const scanner = toolchain.advisories(source);
    const fixForFailure = `if it could not reach its database, ${
      isUsers || !scanner_network
        ? "leave specialists.scanner_network on and let the worker reach it"
        : "audit again once the changed dependencies are committed"
    }, or point specialists.advisories.${id} at a copy. Otherwise mend what it printed.`;
    await task.progress(`security: running ${scanner.name} and ${securityLint.name}`);
    const how = { network, env: { SOURCE: source }, fixForFailure };
    await add(await project.read(network ? await repository.treeOf(head) : tree, scanner, how), [
      ...LOCK_FILES[id],
      ...manifests,
    ]);
    await add(await project.read(tree, securityLint), manifests);
  }
  if (project.toolchains.length === 0) {
    scanned.scans.push({
      tool: "Every scanner",
      status: "not run",
      reason: "No toolchain was found.",
      fix: "audit the folder that holds Cargo.toml, package.json, pyproject.toml or go.mod",
    });
  }
  return scanned;
}
