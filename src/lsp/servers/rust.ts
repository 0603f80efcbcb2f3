import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Diagnostic, FullDocumentDiagnosticReport } from "vscode-languageserver-protocol";
import { homeOf } from "../../sandbox/toolchains.ts";
import { copyRegistrySettings } from "../../workspace/lending.ts";
import type { DiagnosticsChannel, ServerSpec, Site } from "../server-spec.ts";
import { anyOf, BLOCK_COMMENT, LINE_COMMENT } from "../source-text.ts";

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

/** Its own checks miss borrow and trait errors, which only `cargo check` finds. */
async function checkWithCargo({ uri, request, publishedBy }: DiagnosticsChannel): Promise<Diagnostic[]> {
  const compiler = await publishedBy("rust-analyzer/runFlycheck", { textDocument: null }, /^cargo check/);
  const { items } = await request<FullDocumentDiagnosticReport>("textDocument/diagnostic", { textDocument: { uri } });
  const lines = new Set(compiler.map(({ range }) => range.start.line));
  return [...compiler, ...items.filter(({ range }) => !lines.has(range.start.line))];
}

export const rustAnalyzer: ServerSpec = {
  name: "rust-analyzer",
  languages: { ".rs": "rust" },
  syntax: {
    prose: anyOf(
      LINE_COMMENT,
      BLOCK_COMMENT,
      String.raw`\br(#*)"[\s\S]*?"\1`,
      String.raw`"(?:\\[\s\S]|[^"\\])*"`,
      String.raw`'(?:\\.|[^'\\])'`,
      String.raw`#!?\[[^\]"]*\]`,
    ),
    imports: /\buse\s[^;]*;/g,
  },
  programs: ["rust-analyzer"],
  install: "rustup component add rust-analyzer rust-src",
  rootMarkers: ["Cargo.toml"],
  gathersProjects: (folder) => {
    const manifest = join(folder, "Cargo.toml");
    return existsSync(manifest) && /^\s*\[workspace[\].]/m.test(readFileSync(manifest, "utf8"));
  },
  restartOn: /\/(?:Cargo\.toml|build\.rs|rust-toolchain(?:\.toml)?)$/,
  ready: { by: "status" },
  countsBom: true,
  findsNames: "outlines",
  diagnose: checkWithCargo,
  // Code that `cfg` turns off is skipped, and so is a whole file that no `mod` names. One mention shows the latter.
  blindSpots: ({ document, mentions, isSilent }) =>
    /#!?\[cfg\((?!test\))/.test(document.text) ? mentions : mentions.slice(0, isSilent ? 1 : 0),
  launch: (site) => {
    const { home, readable } = lendCrates(site);
    const options = { checkOnSave: false, cachePriming: { enable: false } };
    return {
      args: [],
      env: { CARGO_HOME: home, CARGO_NET_OFFLINE: "true", CARGO_TARGET_DIR: site.cache, RUSTUP_AUTO_INSTALL: "0" },
      readable,
      initializationOptions: options,
      settings: { "rust-analyzer": options },
    };
  },
};
