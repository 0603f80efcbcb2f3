import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, join } from "node:path";
import type { Position } from "vscode-languageserver-protocol";
import { packageFile } from "../../base/package-files.ts";
import type { Spot } from "../document.ts";
import type { Checked, DiagnosticsChannel, ServerSpec, Unlisted } from "../server-spec.ts";
import { isAfterDot, isInImport } from "../source-text.ts";
import { withoutJavaScriptProse } from "./javascript-prose.ts";

const syntax = {
  withoutProse: withoutJavaScriptProse,
  imports: /\b(?:import|export)\s[^;=()]{0,2000}?\sfrom\b/g,
};

/** A member of `any` may be any member, and an import that does not resolve hides every use in its file. */
function untypedUses({ document, mentions, isSilent, reach }: Unlisted): Spot[] {
  if (reach === "member") return mentions.filter(isAfterDot);
  if (!isSilent) return [];
  if (/\brequire\(|\bimport\(|\bimport \* as\b/.test(document.text)) return mentions;
  return mentions.filter((spot) => isInImport(spot, syntax));
}

const language = {
  languages: {
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "typescriptreact",
    ".js": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".jsx": "javascriptreact",
  },
  embeddedIn: [".vue", ".svelte", ".astro"],
  syntax,
  rootMarkers: ["tsconfig.json", "jsconfig.json", "package.json"],
  searchesOpenProjects: true,
  restartOn: /\/(?:[tj]sconfig[^/]*\.json|package\.json|node_modules(?:\/(?!\.(?:cache|vite|tmp))[^/]+)?)$/,
  dataFiles: /\.json$/,
  ready: { by: "blocking" },
  blindSpots: untypedUses,
  // A default export is imported under any name, but always from its module's.
  aliases: ({ document: { path, text }, offset }) => {
    const name = /^[\w$]*/.exec(text.slice(offset, offset + 200))?.[0];
    const exported = /(?:export default|module\.exports =) (?:abstract |async )?(?:class |function\*? )?([\w$]+)/.exec(
      text,
    );
    const stem = basename(path, extname(path));
    return exported?.[1] === name ? [stem === "index" ? basename(dirname(path)) : stem] : [];
  },
} satisfies Partial<ServerSpec>;

/** Node looks for packages in every folder above a project. */
function packageFoldersAbove(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [] : [join(parent, "node_modules"), ...packageFoldersAbove(parent)].filter(existsSync);
}

function builtInCompiler(): string[] {
  try {
    const typescript = createRequire(packageFile("package.json")).resolve("typescript/package.json");
    const native = `@typescript/typescript-${process.platform}-${process.arch}/package.json`;
    return [join(dirname(createRequire(typescript).resolve(native)), "lib/tsc")];
  } catch {
    return [];
  }
}

export const typescript: ServerSpec = {
  ...language,
  name: "typescript",
  programs: builtInCompiler(),
  install: "npm install --include=optional (in the worker's folder)",
  onlyReads: true,
  followsFileEvents: true,
  launch: ({ workspaceRoot }) => {
    const preferences = {
      disableAutomaticTypeAcquisition: true,
      tsserver: { automaticTypeAcquisition: { enabled: false } },
    };
    return {
      args: ["--lsp", "--stdio"],
      readable: packageFoldersAbove(workspaceRoot),
      initializationOptions: {
        runExternalCode: false,
        enableTelemetry: false,
        disablePushDiagnostics: true,
        logVerbosity: 5,
        userPreferences: preferences,
      },
      settings: { "js/ts": preferences },
    };
  },
};

interface TsserverDiagnostic {
  start: { line: number; offset: number };
  end: { line: number; offset: number };
  text: string;
  code: number;
  category: string;
}

/** It publishes diagnostics in instalments and without a version, so they are taken from tsserver itself. */
async function askTsserver({ uri, request }: DiagnosticsChannel): Promise<Checked> {
  const answers = await Promise.all(
    ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"].map((command) =>
      request<{ body?: TsserverDiagnostic[] }>("workspace/executeCommand", {
        command: "typescript.tsserverRequest",
        arguments: [command, { file: uri }],
      }),
    ),
  );
  const position = ({ line, offset }: TsserverDiagnostic["start"]): Position => ({
    line: line - 1,
    character: offset - 1,
  });
  const diagnostics = answers.flatMap((answer) => {
    if (!answer?.body) throw new Error("tsserver gave no diagnostics for the file. Ask again.");
    return answer.body.map(({ start, end, text, code, category }) => ({
      range: { start: position(start), end: position(end) },
      severity: category === "error" ? (1 as const) : (2 as const),
      message: text,
      code,
    }));
  });
  return { diagnostics };
}

export const typescriptLanguageServer: ServerSpec = {
  ...language,
  name: "typescript-language-server",
  programs: ["typescript-language-server"],
  install: "npm install -g typescript-language-server typescript@6",
  missesNewFiles: true,
  hollowLog: /\[tsserver\] Exited/,
  diagnose: askTsserver,
  launch: ({ program, workspaceRoot }) => ({
    args: ["--stdio"],
    readable: packageFoldersAbove(workspaceRoot),
    initializationOptions: {
      disableAutomaticTypingAcquisition: true,
      // Its syntax server answers from one file while the project loads. Without a path it runs the workspace's tsserver.
      tsserver: { useSyntaxServer: "never", path: join(program, "../../../typescript/lib/tsserver.js") },
    },
  }),
};
