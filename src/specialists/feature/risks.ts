import { isDeepStrictEqual } from "node:util";
import { isManifest, parseManifest } from "../../verify/manifests.ts";
import { lacking } from "../../verify/test-reports.ts";
import type { Repository } from "../../workspace/repository.ts";
import { maskedCode } from "../source-text.ts";

const CI_FILE =
  /^(\.github\/(workflows|actions)|\.circleci|\.buildkite|\.woodpecker|\.ci)\/|(^|\/)(\.gitlab-ci\.yml|\.travis\.yml|Jenkinsfile|(azure|bitbucket)-pipelines\.ya?ml|\.drone\.yml)$/;
const DEPENDENCY_FILE =
  /(^|\/)(package-lock\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.npmrc|\.yarnrc\.yml|Cargo\.lock|\.cargo\/config(\.toml)?|go\.(mod|sum|work)|requirements[^/]*\.txt|setup\.(py|cfg)|(uv|poetry)\.lock|Pipfile(\.lock)?|\.gitmodules)$/;
const DEPENDENCY_KEY =
  /dependenc|^(overrides|resolutions|patch|replace|requires|sources?|(pre|post)?install|prepare)$/i;

/** Every part of a manifest that names dependencies or runs when they are installed, at any depth. */
function dependenciesIn(value: unknown): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    DEPENDENCY_KEY.test(key) ? [[key, inner]] : dependenciesIn(inner),
  );
}

function changesDependencies(path: string, sides: readonly string[]): boolean {
  if (!isManifest(path)) return DEPENDENCY_FILE.test(path);
  const [before, after] = sides.map((text) => (text ? parseManifest(path, text) : {}));
  return !before || !after || !isDeepStrictEqual(dependenciesIn(before), dependenciesIn(after));
}

function unsafeLines(path: string, text: string): string[] {
  if (path.endsWith(".go")) return text.split("\n").filter((line) => /\bunsafe\.[A-Z]|"unsafe"/.test(line));
  return path.endsWith(".rs")
    ? maskedCode(path, text)
        .split("\n")
        .filter((line) => /\bunsafe\b/.test(line))
    : [];
}

/** What in a change must wait for a person. */
export async function risksIn(repository: Repository, from: string, to: string): Promise<string[]> {
  const risks = [];
  for (const { path, before, after } of await repository.changes(from, to)) {
    const texts = await repository.read([before?.id ?? "none", after?.id ?? "none"]);
    const sides = texts.map((text) => text ?? "");
    const [old = [], now = []] = sides.map((text) => unsafeLines(path, text).map((line) => line.trim()));
    if (CI_FILE.test(path)) risks.push(`${path}: a CI file changed`);
    if (changesDependencies(path, sides)) risks.push(`${path}: the dependencies changed`);
    for (const line of lacking(now, old)) risks.push(`${path}: new unsafe code, \`${line}\``);
  }
  return risks;
}
