// A language server with the worker's options for it and nothing else: no sandbox, no checks, no task.
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { kill } from "./processes.mjs";

const [entry, outfile] = ["src/lsp/catalog.ts", "dist/bench/catalog.js"].map((path) =>
  fileURLToPath(new URL(`../../${path}`, import.meta.url)),
);
await build({ entryPoints: [entry], outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
const { Catalog } = await import(pathToFileURL(outfile));

export async function startBare(server, root, file) {
  const { env } = process;
  const { spec, program } = new Catalog({ servers: {}, prefer: [server] }, env).serverFor(file);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "codetether-bench-")));
  const [cache, setup] = ["cache", "setup"].map((name) => mkdirSync(join(folder, name), { recursive: true }));
  const outputOf = async (command) => execSync(command, { cwd: root, encoding: "utf8" }).trim();
  const site = { root, workspaceRoot: root, program: realpathSync(program), cache, setup, env, outputOf };
  const launch = await spec.launch({ ...site, projects: () => [], filesLike: () => [] });

  const startedAt = performance.now();
  const stdio = ["pipe", "pipe", "ignore"];
  const child = spawn(program, launch.args, { cwd: root, env: { ...env, ...launch.env }, stdio, detached: true });
  const rpc = createMessageConnection(child.stdout, child.stdin);
  const section = (name) => name?.split(".").reduce((table, key) => table?.[key], launch.settings) ?? null;
  rpc.onRequest((method, params) =>
    method === "workspace/configuration" ? params.items.map((item) => section(item.section)) : null,
  );
  rpc.listen();
  const uriOf = (name) => pathToFileURL(join(root, name)).href;
  await rpc.sendRequest("initialize", {
    processId: process.pid,
    rootUri: uriOf("."),
    workspaceFolders: [{ uri: uriOf("."), name: "bench" }],
    capabilities: {
      workspace: { configuration: true, workspaceFolders: true },
      textDocument: { hover: { contentFormat: ["markdown"] }, diagnostic: { dynamicRegistration: true } },
    },
    initializationOptions: launch.initializationOptions,
  });
  await rpc.sendNotification("initialized", {});

  const opened = new Set();
  return {
    startedAt,
    /** Whether it would search the file without being given it. */
    indexes: (name) => launch.compiled?.has(join(root, name)) !== false || name.endsWith(".h"),
    /** For references, gives each as `file:line`. */
    async ask(operation, { file, line, column }) {
      const uri = uriOf(file);
      if (!opened.has(uri)) {
        opened.add(uri);
        const text = readFileSync(join(root, file), "utf8");
        const textDocument = { uri, text, version: 1, languageId: spec.languages[extname(file)] };
        await rpc.sendNotification("textDocument/didOpen", { textDocument });
      }
      const position = { line: line - 1, character: column - 1 };
      const params = { textDocument: { uri }, position, context: { includeDeclaration: true } };
      const result = await rpc.sendRequest(`textDocument/${operation}`, params).catch(() => null);
      if (operation !== "references") return result;
      return (result ?? [])
        .map(({ uri, range }) => `${relative(root, fileURLToPath(uri))}:${range.start.line + 1}`)
        .sort();
    },
    async stop() {
      rpc.dispose();
      kill(-child.pid);
      await once(child, "close");
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
