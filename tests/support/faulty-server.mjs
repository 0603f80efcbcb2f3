// Stands between the worker and a real language server, and spoils what the file named first tells it to.
// The file holds one word for each start of the server; past the last, it behaves.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";

const [plan, program, ...args] = process.argv.slice(2);
appendFileSync(`${plan}.starts`, "+");
const fault = readFileSync(plan, "utf8").split(" ")[readFileSync(`${plan}.starts`).length - 1];
const server = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const [toWorker, toServer] = [process.stdout, server.stdin].map((stream) => new StreamMessageWriter(stream));
let questions = 0;

new StreamMessageReader(server.stdout).listen((message) => toWorker.write(message));
new StreamMessageReader(process.stdin).listen((message) => {
  const { id, method = "" } = message;
  const reply = (outcome) => toWorker.write({ jsonrpc: "2.0", id, ...outcome });
  if (method === "initialized" && fault === "indexing") {
    const params = { token: 1, value: { kind: "begin", title: "Indexing" } };
    toWorker.write({ jsonrpc: "2.0", method: "$/progress", params });
  }
  if (id === undefined || !method.startsWith("textDocument/")) return toServer.write(message);
  questions++;
  if (fault === "crash") {
    console.error("out of memory");
    process.exit(3);
  }
  if (fault === "garbage") return process.stdout.write("Debugger listening\r\n\r\n");
  if (fault === "slow") return undefined;
  if (fault === "hollow" && questions > 1) return reply({ result: [] });
  if (fault === "busy" && questions < 3) return reply({ error: { code: -32801, message: "content modified" } });
  return toServer.write(message);
});
