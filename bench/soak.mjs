// A mixed load with cancels, dropped streams and provider errors, on Linux: node bench/soak.mjs [MINUTES]
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SendMessageRequest } from "@a2a-js/sdk";
import { WebSocketTransport } from "../dist/index.js";
import { newFolder, ours, overHttp, row, runTask, TOKEN } from "./a2a/agents.mjs";
import { instantModel } from "./agent/instant-model.mjs";

const MINUTES = Number(process.argv[2] ?? 20);
const IDLE_SECONDS = 20;
const pick = (choices) => choices[Math.floor(Math.random() * choices.length)];

const root = newFolder();
const files = {
  "a.ts": "export const area = (side: number) => side * side;\narea(2);\n",
  "app.log": "INFO fine\nERROR not fine\n".repeat(50_000),
  "check.sh": 'for test in *.test.sh; do sh "$test" || exit 1; done\n',
  "start.test.sh": "true\n",
};
for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
execFileSync(
  "sh",
  ["-c", "git init -q && git add . && git -c user.name=Soak -c user.email=soak@example.com commit -qm Start"],
  { cwd: root },
);

const model = await instantModel(async (body) => {
  model.log.length = 0;
  await sleep(100);
  if (Math.random() < 0.1) return pick([0, 400, 429, 500]);
  const { tools = [], messages } = JSON.parse(body);
  const has = (name) => tools.some((tool) => tool.function.name === name);
  if (has("repl")) return [["repl", { code: 'await llm("Hello"); submit(String(context.count(/ERROR/)))' }]];
  if (!has("bash") || messages.at(-1).role === "tool") return "Done.";
  const command = "echo 'export const b = 1;' > b.ts; echo 'test -f b.ts' > b.test.sh; sleep 600 >/dev/null &";
  return [
    ["bash", { command }],
    ["navigate", { operation: "definition", symbol: "area" }],
  ];
});

const dataDir = newFolder();
const toml = `log_level = "error"
model = "soak/model"
providers.soak.base_url = "${model.url}"
implement.review = false
navigation.idle_seconds = ${IDLE_SECONDS}
workspaces.app = { path = "${root}", gates = { test = "sh check.sh" } }
`;
const worker = await ours({ dataDir, toml, flags: ["--expose-gc"] });
const call = overHttp(worker);

const INPUTS = [
  () => ({ skill: "echo" }),
  () => ({ skill: "navigate-code", operation: "references", symbol: "area" }),
  () => ({ skill: "answer-with-rlm", question: "How many errors?", paths: ["app.log"] }),
  () => ({ skill: "assist", text: "Add b." }),
  () => ({ skill: "implement-story", story: `Add b ${randomUUID()}` }),
];

async function oneTask() {
  const transport = new WebSocketTransport(`${worker.url.replace("http", "ws")}/a2a/ws`, { token: TOKEN });
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ data: pick(INPUTS)() }] };
  const stream = transport.sendMessageStream(SendMessageRequest.fromJSON({ message }));
  const { id } = (await stream.next()).value.payload.value;
  const fate = pick(["stay", "stay", "cancel", "leave"]);
  if (fate === "stay") while (!(await stream.next()).done);
  else await sleep(Math.random() * 1000);
  // It may have ended already.
  if (fate === "cancel") await call("CancelTask", { id }).catch(() => undefined);
  transport.close();
}

async function work(minutes) {
  const end = Date.now() + minutes * 60_000;
  const client = async () => {
    while (Date.now() < end) await oneTask().then(() => sleep(2000));
  };
  await Promise.all([client(), client()]);
}

const descendantsOf = (pid) =>
  readdirSync(`/proc/${pid}/task`)
    .flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").split(" ").filter(Boolean))
    .flatMap((child) => [child, ...descendantsOf(child)]);

async function report(when) {
  // Long enough for idle servers, REPLs and connections to be let go.
  await sleep(80_000);
  const { heapUsed } = (await runTask(call, { data: { skill: "probe" } })).artifacts[0].parts[0].data;
  const count = async (state) =>
    (await call("ListTasks", { pageSize: 1, status: state && `TASK_STATE_${state}` })).totalSize ?? 0;
  const tasks = `${await count()} (${await count("COMPLETED")} completed, ${await count("CANCELED")} canceled, ${await count("FAILED")} failed)`;
  const folders = existsSync(join(dataDir, "tasks")) ? readdirSync(join(dataDir, "tasks")).length : 0;
  row(
    when,
    tasks,
    `${(heapUsed / 2 ** 20).toFixed(1)} MB`,
    `${Math.round(worker.rssMb())} MB`,
    readdirSync(`/proc/${worker.pid}/fd`).length,
    descendantsOf(worker.pid).length,
    folders,
  );
}

row("When", "Tasks", "Heap", "RSS", "Open files", "Processes", "Task folders");
row(...Array(7).fill("---"));
await work(MINUTES / 10);
await report(`After ${MINUTES / 10} minutes of warming up`);
await work(MINUTES);
await report(`After ${MINUTES} more`);
process.exit();
