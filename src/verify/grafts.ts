import { posix } from "node:path";
import type { TreeEntry } from "../workspace/repository.ts";
import type { Bar, ChangedFile } from "./bar.ts";
import type { Licence } from "./licence.ts";
import { fillsGap, gateSettingsChanged, withSettings } from "./manifests.ts";
import { asDocTest, docTests, splitRust } from "./rust-source.ts";
import { lacking } from "./test-reports.ts";

/** Edits to the changed tree, which give one side's code with the other side's bar. */
export type Edits = Map<string, string | TreeEntry | undefined>;

/** Takes the change's code back out, and leaves its tests and gate settings. */
export function withoutCode({ files, scripts }: Bar): Edits {
  const edits: Edits = new Map();
  for (const { path, kind, before, oldText, newText } of files) {
    if (kind === "code" || kind === "manifest" || kind === "rust") edits.set(path, before);
    if (kind !== "manifest" || oldText === undefined || newText === undefined) continue;
    const changed = gateSettingsChanged(path, oldText, newText, scripts);
    if (changed.length === 0) continue;
    const grafted = withSettings(
      path,
      oldText,
      changed.map(({ keys, to }) => [keys, to]),
    );
    edits.set(path, grafted);
  }
  const rust = files.filter(({ kind }) => kind === "rust");
  return new Map([
    ...edits,
    ...graftRust(rust.map(({ path, oldText, newText }) => ({ path, code: oldText, tests: newText }))),
  ]);
}

/** Puts the base's gate settings back, but for those that the story lets change. */
export function withOldSettings({ files, scripts }: Bar, licence: Licence): Edits {
  const edits: Edits = new Map();
  for (const { path, kind, before, oldText, newText } of files.filter((file) => !licence.covers(file.path))) {
    if (kind === "config") edits.set(path, before);
    if (kind !== "manifest" || oldText === undefined || newText === undefined) continue;
    const changed = gateSettingsChanged(path, oldText, newText, scripts).filter(
      (setting) => !fillsGap(setting, scripts) && !licence.allows(setting),
    );
    if (changed.length === 0) continue;
    const grafted = withSettings(
      path,
      newText,
      changed.map(({ keys, from }) => [keys, from]),
    );
    edits.set(path, grafted);
  }
  return edits;
}

/** Puts the base's tests back, as the story amends them, and takes the new ones out. */
export function withOldTests({ files }: Bar, licence: Licence): Edits {
  const held = files.filter(({ path }) => !licence.covers(path));
  const amended = ({ path }: ChangedFile): string | undefined => licence.amended.get(path);
  const rust = held
    .filter(({ kind }) => kind === "rust")
    .map((file) => ({ path: file.path, code: file.newText, tests: amended(file) ?? file.oldText }));
  const tests = held.filter(({ kind }) => kind === "test");
  return new Map([...tests.map((file) => [file.path, amended(file) ?? file.before] as const), ...graftRust(rust)]);
}

interface RustSides {
  path: string;
  code: string | undefined;
  tests: string | undefined;
}

function graftRust(files: readonly RustSides[]): Edits {
  const sides = files.map(({ path, code, tests }) => {
    const guest = splitRust(tests ?? "");
    guest.tests += lacking(docTests(tests ?? ""), docTests(code ?? ""))
      .map(asDocTest)
      .join("");
    return { path, exists: code !== undefined, host: splitRust(code ?? ""), guest };
  });
  // Tests in a module that only their side has are compiled only if that module, emptied of its code, is declared.
  const orphans = sides.filter(({ exists, guest }) => !exists && guest.tests).map(({ path }) => path);
  const edits: Edits = new Map();
  for (const { path, host, guest } of sides) {
    const folder = /(^|\/)(lib|main|mod)\.rs$/.test(path) ? posix.dirname(path) : path.slice(0, -".rs".length);
    const leadsToOrphan = (name: string): boolean =>
      orphans.some(
        (orphan) => orphan === `${posix.join(folder, name)}.rs` || orphan.startsWith(`${posix.join(folder, name)}/`),
      );
    const missing = guest.modules.filter((name) => !host.modules.includes(name) && leadsToOrphan(name));
    if (missing.length === 0 && host.tests.trim() === guest.tests.trim()) continue;
    const declarations = missing.map((name) => `\n#[allow(warnings)]\nmod ${name};\n`).join("");
    edits.set(path, `${host.code.trimEnd()}${declarations}${guest.tests}\n`);
  }
  return edits;
}
