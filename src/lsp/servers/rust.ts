import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { escapeRegExp } from "../../base/escape-regexp.ts";
import { homeOf, installationOf, realOrNothing } from "../../sandbox/toolchains.ts";
import { copyRegistrySettings } from "../../workspace/lending.ts";
import type { Spot } from "../document.ts";
import type { Early, ServerSpec, Site, Unlisted } from "../server-spec.ts";
import { BLOCK_COMMENT, blanking, isAfterDot, LINE_COMMENT, qualifierOf, UNESCAPED } from "../source-text.ts";
import { cargoCheck, checkWithCargo } from "./cargo-check.ts";

/** A Cargo home with the user's downloaded crates and registry settings, but not their credentials. */
function lendCrates({ setup, env }: Site): { home: string; readable: string[] } {
  const home = join(setup, ".cargo");
  mkdirSync(home, { recursive: true });
  copyRegistrySettings(env, setup);
  const readable = ["registry", "git"].map((name) => {
    const folder = join(env.CARGO_HOME ?? join(homeOf(env), ".cargo"), name);
    rmSync(join(home, name), { force: true });
    symlinkSync(folder, join(home, name));
    return folder;
  });
  return { home, readable };
}

/**
 * The standard library's sources, less their workspace manifest. With it the server wants their dependencies from the
 * network, and offline it then resolves nothing that passes through `std`, not even the arguments of `vec!`.
 */
async function lendStandardLibrary({ setup, env, program, outputOf }: Site): Promise<string | undefined> {
  const toolchains = [await outputOf("RUSTUP_AUTO_INSTALL=0 rustc --print sysroot"), installationOf(program, env)];
  const library = [env.RUST_SRC_PATH, ...toolchains.map((root) => root && join(root, "lib/rustlib/src/rust/library"))]
    .map((folder) => folder && realOrNothing(folder))
    .find((folder) => folder && existsSync(join(folder, "core/src/lib.rs")));
  if (!library) return undefined;
  const lent = join(setup, "library");
  rmSync(lent, { recursive: true, force: true });
  mkdirSync(lent);
  for (const name of readdirSync(library))
    if (!name.startsWith("Cargo.")) symlinkSync(join(library, name), join(lent, name));
  return lent;
}

/** It skips code that `cfg` turns off or no `mod` names, and macros that it can't expand. `Vec::new` is plainly not ours. */
function unexpandedUses({ mentions, declaration, reach }: Unlisted): Spot[] {
  const isMethod = reach === "member" && declaration.document.text.endsWith("fn ", declaration.offset);
  const headers = declaration.document.text.match(/^[ \t]*(?:pub\S* )?(?:impl|enum|trait)\b[^{;]*/gm)?.join(" ");
  const holders = new Set(["Self", ...(headers?.split(/\W+/) ?? [])]);
  return mentions.filter((spot) => {
    const qualifier = qualifierOf(spot, "::");
    if (isMethod && !isAfterDot(spot) && !spot.document.text.endsWith("::", spot.offset)) return false;
    return !/^[A-Z]./.test(qualifier) || holders.has(qualifier);
  });
}

/** Build scripts generate code and set cfgs, and procedural macros make code of attributes and format strings. */
const mayGenerateUses: Early["mayHideUses"] = async (name, documentsWith) => {
  const word = escapeRegExp(name);
  const inMacroInput = new RegExp(String.raw`\{${word}[}:]|\b${word}\$|#!?\[[^\]]{0,2000}?\b${word}\b`);
  const [including = [], setting = [], naming = []] = await Promise.all(
    ["OUT_DIR", "rustc-cfg", name].map(documentsWith),
  );
  if (setting.length > 0) return true;
  return including.some(({ text }) => text.includes("include!")) || naming.some(({ text }) => inMacroInput.test(text));
};

export const rustAnalyzer: ServerSpec = {
  name: "rust-analyzer",
  languages: { ".rs": "rust" },
  syntax: {
    withoutProse: blanking(
      LINE_COMMENT,
      BLOCK_COMMENT,
      String.raw`\br(#*)"[\s\S]*?"\1`,
      String.raw`"[\s\S]*?${UNESCAPED}"`,
      String.raw`'(?:\\.|[^'\\])'`,
      String.raw`#!?\[[^\]"]*\]`,
    ),
    imports: /\buse\s[^;]{0,5000};/g,
  },
  programs: ["rust-analyzer"],
  install: "rustup component add rust-analyzer rust-src",
  rootMarkers: ["Cargo.toml"],
  gathersProjects: (folder) => {
    const manifest = join(folder, "Cargo.toml");
    return existsSync(manifest) && /^\s*\[workspace[\].]/m.test(readFileSync(manifest, "utf8"));
  },
  restartOn: /\/(?:Cargo\.(?:toml|lock)|build\.rs|rust-toolchain(?:\.toml)?)$/,
  // `include_str!` and build scripts may read any file.
  dataFiles: /./,
  ready: { by: "status" },
  // This first ends when the crates are known, long before their build scripts have run.
  early: { after: /^Loading proc-macros/, mayHideUses: mayGenerateUses },
  countsBom: true,
  findsNames: "outlines",
  omitsAliases: true,
  diagnose: checkWithCargo,
  whyUnresolved: "It may be in a macro's body, under a cfg that is off, or in a file that no mod names",
  blindSpots: unexpandedUses,
  launch: async (site) => {
    const { home, readable } = lendCrates(site);
    const sysrootSrc = await lendStandardLibrary(site);
    if (site.env.RUST_SRC_PATH) readable.push(site.env.RUST_SRC_PATH);
    // Cargo can't write to the workspace, so a lockfile must do as it is, and a missing one is made in the cache.
    const isLocked = existsSync(join(site.root, "Cargo.lock"));
    const lockElsewhere = {
      CARGO_RESOLVER_LOCKFILE_PATH: join(site.cache, "Cargo.lock"),
      CARGO_UNSTABLE_LOCKFILE_PATH: "true",
      RUSTC_BOOTSTRAP: "1",
    };
    const cargo = { sysrootSrc, extraArgs: isLocked ? ["--locked"] : [] };
    const options = { checkOnSave: false, cachePriming: { enable: false }, cargo };
    return {
      args: [],
      checker: cargoCheck(site.workspaceRoot, cargo.extraArgs),
      env: {
        CARGO_HOME: home,
        CARGO_NET_OFFLINE: "true",
        CARGO_TARGET_DIR: site.cache,
        RUSTUP_AUTO_INSTALL: "0",
        ...(!isLocked && lockElsewhere),
      },
      readable,
      initializationOptions: options,
      settings: { "rust-analyzer": options },
    };
  },
};
