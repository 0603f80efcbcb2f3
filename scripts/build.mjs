// Bundles the package into dist/. Whatever the source reaches by import() becomes a chunk that loads on first use.
import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const threads = readdirSync(join(root, "src"), { recursive: true }).filter((file) => file.endsWith(".thread.ts"));

rmSync(join(root, "dist"), { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: [
    { in: "src/cli/main.ts", out: "cli" },
    { in: "src/index.ts", out: "index" },
    ...threads.map((file) => ({ in: join("src", file), out: basename(file, ".ts") })),
  ],
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  // Names stay: stack traces remain readable, and the A2A SDK tells its errors apart by class name.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "external",
  loader: { ".md": "text" },
  // These find a binary or a WebAssembly file beside their own code.
  external: ["@photostructure/sqlite", "@vscode/ripgrep", "quickjs-emscripten"],
  // Bundled CommonJS packages still require() Node's own modules.
  banner: { js: 'const require = globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
});
