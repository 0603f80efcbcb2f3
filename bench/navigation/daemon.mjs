import { rmSync } from "node:fs";
import { stringify } from "smol-toml";
import { newFolder, ours, overHttp, overWebSocket, runTask } from "../a2a/agents.mjs";

/** The built worker on an empty data folder, so that no server has a cache. */
export async function startDaemon(server, root) {
  const dataDir = newFolder();
  const settings = { log_level: "error", workspaces: { app: { path: root } }, navigation: { prefer: [server] } };
  const daemon = await ours({ dataDir, toml: stringify(settings), env: process.env });
  const bindings = { websocket: await overWebSocket(daemon), http: overHttp(daemon) };
  return {
    ...daemon,
    /** A task that does nothing, to tell what A2A and the task log cost. */
    echo: () => runTask(bindings.websocket),
    /** The result's data. Throws unless the task completed. */
    async ask(operation, input, binding = "websocket") {
      const data = { skill: "navigate-code", operation, limit: 10_000, ...input };
      const { artifacts } = await runTask(bindings[binding], { data });
      return artifacts.find(({ name }) => name === "result").parts.find((part) => part.data).data;
    },
    async stop() {
      await daemon.stop();
      rmSync(dataDir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
