import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../../base/contained-path.ts";
import { installationOf } from "../../sandbox/toolchains.ts";
import type { Spot } from "../document.ts";
import type { ServerSpec, Site, Unlisted } from "../server-spec.ts";
import { blanked, isAfterDot, isInImport, qualifierOf, quoted } from "../source-text.ts";

const STRING = [String.raw`"""[\s\S]*?"""`, String.raw`'''[\s\S]*?'''`, quoted('"'), quoted("'")].join("|");
const PROSE = new RegExp(String.raw`#[^\r\n]*|(\b(?:r?[ft]|[ft]r))?(?:${STRING})`, "gi");

/** The fields of an f-string are code. */
function withoutProse(text: string): string {
  return text.replace(PROSE, (prose, prefix) =>
    prefix ? prose.replace(/\{\{|(\{[^{}]*\})|[^{]+/g, (part, field) => field ?? blanked(part)) : blanked(prose),
  );
}

const language = {
  languages: { ".py": "python", ".pyi": "python" },
  omitsAliases: true,
  embeddedIn: [".pyx", ".ipynb"],
  syntax: {
    withoutProse,
    imports: /^[ \t]*(?:from[ \t]+\S+[ \t]+)?import[ \t]+(?:\([^)]*\)|[^\r\n;]*)/gm,
  },
  rootMarkers: ["pyrightconfig.json", "pyproject.toml", "setup.py", "setup.cfg"],
  restartOn:
    /\/(?:pyrightconfig\.json|pyproject\.toml|setup\.cfg|pyvenv\.cfg|\.?venv|site-packages\/(?!__pycache__)[^/]+)$/,
} satisfies Partial<ServerSpec>;

interface PythonEnvironment {
  python: string | undefined;
  extraPaths: string[];
  readable: string[];
}

/** The project's virtual environment, and the sources of the workspace's other projects, which it may import. */
function environmentOf({ root, workspaceRoot, env, projects }: Site): PythonEnvironment {
  const python = [root, workspaceRoot]
    .flatMap((folder) => [".venv", "venv"].map((name) => join(folder, name, "bin/python")))
    .find(existsSync);
  const others = projects().filter((project) => !isWithin(root, project));
  const extraPaths = [root, ...others].map((project) =>
    existsSync(join(project, "src")) ? join(project, "src") : project,
  );
  // The link is the workspace's to choose, so it opens up nothing but an installation of Python.
  const installation = python && installationOf(python, env);
  const readable = installation && existsSync(join(installation, "bin/python3")) ? [installation] : [];
  return { python, extraPaths, readable };
}

/** An attribute of a value whose type is unknown may be any member of that name, and an import may not resolve. */
function untypedUses({ mentions, declaration, reach }: Unlisted): Spot[] {
  if (reach === "member") return mentions.filter(isAfterDot);
  const modules = declaration.document.path.split(/[/.]/).slice(-3, -1);
  return mentions.filter((spot) => isInImport(spot, language.syntax) || modules.includes(qualifierOf(spot, ".")));
}

function mayBeExcluded({ root, document }: Unlisted): boolean {
  const configuration = ["pyrightconfig.json", "pyproject.toml"].map((name) => join(root, name)).find(existsSync);
  const narrows = /^\s*"(?:in|ex)clude"|^\[tool\.pyright\](?:\r?\n(?!\[).*)*?\r?\n(?:in|ex)clude\b/m;
  const isHidden = /(?:^|\/)\./.test(relative(root, document.path));
  return isHidden || (configuration !== undefined && narrows.test(readFileSync(configuration, "utf8")));
}

export const pyright: ServerSpec = {
  ...language,
  name: "pyright",
  programs: ["pyright-langserver", "basedpyright-langserver"],
  install: "npm install -g pyright",
  ready: { by: "log", pattern: /^(?:Found \d+|No) source file/ },
  blindSpots: (unlisted) => (unlisted.isSilent && mayBeExcluded(unlisted) ? unlisted.mentions : untypedUses(unlisted)),
  launch: (site) => {
    const { python, extraPaths, readable } = environmentOf(site);
    return { args: ["--stdio"], readable, settings: { python: { pythonPath: python, analysis: { extraPaths } } } };
  },
};

export const pylsp: ServerSpec = {
  ...language,
  name: "pylsp",
  programs: ["pylsp"],
  install: 'pipx install "python-lsp-server[pyflakes]"',
  ready: { by: "blocking" },
  columns: "code-points",
  diagnosticsGap: "pylsp does not check types, and checks names only if pyflakes is installed beside it",
  // Jedi stops after it has parsed 30 files, and does not say so.
  blindSpots: (unlisted) => (unlisted.isSilent ? unlisted.mentions : untypedUses(unlisted)),
  launch: (site) => {
    const { python, extraPaths, readable } = environmentOf(site);
    const plugins = { jedi: { environment: python, extra_paths: extraPaths }, pycodestyle: { enabled: false } };
    return {
      args: [],
      env: { XDG_CACHE_HOME: site.cache },
      readable,
      initializationOptions: { pylsp: { plugins } },
    };
  },
};
