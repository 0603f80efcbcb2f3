// Bundles the package into dist/. Whatever the source reaches by import() becomes a chunk that loads on first use.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, parse } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);

// Names stay: stack traces remain readable, and the A2A SDK tells its errors apart by class name.
const output = {
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  logLevel: "warning",
};
const bundle = {
  ...output,
  absWorkingDir: root,
  bundle: true,
  format: "esm",
  mainFields: ["module", "main"],
  legalComments: "linked",
  loader: { ".md": "text" },
  // These find a binary, a WebAssembly file or an optional package beside their own code.
  external: ["@photostructure/sqlite", "@vscode/ripgrep", "quickjs-emscripten", "bullmq", "pg"],
};

const replacements = {
  name: "replacements",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /\/import-file\.ts$/ }, () => ({ path: "../load.cjs", external: true }));
    // Its translations are most of zod's size, and nothing selects one.
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' }));
  },
};

/** esbuild splits only ES modules, so each chunk is then rewritten as the function that chunk-loader.ts calls. */
async function buildChunks() {
  const { outputFiles, metafile } = await build({
    ...bundle,
    entryPoints: ["src/cli/main.ts", "src/index.ts"],
    outdir: "dist/chunks",
    entryNames: "[name]-[hash]",
    splitting: true,
    write: false,
    metafile: true,
    plugins: [replacements],
  });
  const asFunction = {
    ...output,
    format: "cjs",
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "chunkFile" },
    banner: '(function (module, require, chunkFile) { "use strict";',
    footer: "})",
  };
  mkdirSync("dist/chunks", { recursive: true });
  await Promise.all(
    outputFiles.map(async ({ path, text }) =>
      writeFileSync(path, path.endsWith(".js") ? (await transform(text, asFunction)).code : text),
    ),
  );
  return (entry) => {
    const [file, { exports }] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === entry);
    return { load: `load("./${basename(file)}")`, names: exports.join(", ") };
  };
}

function buildLoader() {
  const contents = `
    import { chunkLoader } from "./src/base/chunk-loader.ts";
    export { importFile } from "./src/base/import-file.ts";
    export const load = chunkLoader(__dirname + "/chunks");`;
  return build({ ...bundle, stdin: { contents, resolveDir: root }, format: "cjs", outfile: "dist/load.cjs" });
}

/** A thread needs a file of its own. */
function buildThreads() {
  const threads = readdirSync("src", { recursive: true }).filter((file) => file.endsWith(".thread.ts"));
  return build({
    ...bundle,
    entryPoints: threads.map((file) => ({ in: `src/${file}`, out: parse(file).name })),
    outdir: "dist",
    plugins: [replacements],
    // Bundled CommonJS packages still require() Node's own modules.
    banner: {
      js: 'const require = globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url);',
    },
  });
}

rmSync("dist", { recursive: true, force: true });
const [chunkOf] = await Promise.all([buildChunks(), buildLoader(), buildThreads()]);
const [cli, library] = [chunkOf("src/cli/main.ts"), chunkOf("src/index.ts")];
writeFileSync("dist/cli.cjs", `#!/usr/bin/env node\nrequire("./load.cjs").${cli.load};\n`, { mode: 0o755 });
writeFileSync(
  "dist/index.js",
  `import { load } from "./load.cjs";\nexport const { ${library.names} } = ${library.load};\n`,
);
