// An echo agent on the stock SDK, as its samples build one: node stock-agent.mjs [SQLITE_FILE]
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";

async function sqliteStore(file) {
  const { DatabaseSync } = await import("@photostructure/sqlite");
  const { Kysely, SqliteDialect } = await import("kysely");
  const { DatabaseTaskStore } = await import("@a2a-js/sdk/server/database");
  const sqlite = new DatabaseSync(file);
  sqlite.exec("pragma journal_mode = wal; pragma synchronous = full");
  const statements = new Map();
  const prepare = (text) => {
    if (!statements.has(text)) statements.set(text, sqlite.prepare(text));
    const statement = statements.get(text);
    return {
      reader: statement.columns().length > 0,
      all: (values) => statement.all(...values),
      run: (values) => statement.run(...values),
    };
  };
  return new DatabaseTaskStore(new Kysely({ dialect: new SqliteDialect({ database: { prepare } }) }));
}

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const ids = { taskId, contextId };
    const { value } = userMessage.parts[0].content;
    const setState = (state) =>
      bus.publish(
        AgentEvent.statusUpdate(
          TaskStatusUpdateEvent.fromJSON({ ...ids, status: { state, timestamp: new Date().toISOString() } }),
        ),
      );
    const add = (name, parts, append) =>
      bus.publish(
        AgentEvent.artifactUpdate(
          TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact: { artifactId: name, name, parts }, append }),
        ),
      );
    bus.publish(
      AgentEvent.task({
        ...Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } }),
        history: [userMessage],
      }),
    );
    setState("TASK_STATE_WORKING");
    for (let count = 0; count < (value.appends ?? 0); count++)
      await add("log", [{ text: "a chunk of output\n" }], count > 0);
    const data = value.skill === "probe" ? { cpu: process.cpuUsage(), ...process.memoryUsage() } : {};
    add("result", [{ data }, { text: String(value) }]);
    setState("TASK_STATE_COMPLETED");
    bus.finished();
  },
  async cancelTask() {},
};

const card = AgentCard.fromJSON({
  name: "stock",
  capabilities: { streaming: true },
  supportedInterfaces: [{ url: "http://127.0.0.1/a2a", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});
const store = process.argv[2] ? await sqliteStore(process.argv[2]) : new InMemoryTaskStore();
const app = express().use(
  "/a2a",
  jsonRpcHandler({
    requestHandler: new DefaultRequestHandler(card, store, executor),
    userBuilder: UserBuilder.noAuthentication,
  }),
);
const server = app.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
