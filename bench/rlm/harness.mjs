import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { CLI, newFolder, ours, overHttp, overWebSocket, runTask } from "../a2a/agents.mjs";
import { instantModel } from "../agent/instant-model.mjs";

export const run = promisify(execFile);
const REPORT_PEAK = fileURLToPath(new URL("report-peak.mjs", import.meta.url));

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { ms: performance.now() - start, value };
}

/** A model whose root runs the question as its one cell, and whose sub-calls answer after `delay.ms`. */
export async function cellModel() {
  const delay = { ms: 0 };
  const model = await instantModel(async (body) => {
    model.log.length = 0;
    if (!body.subarray(0, 1000).includes('"name":"repl"')) return delay.ms ? sleep(delay.ms, "ok") : "ok";
    const { messages } = JSON.parse(body);
    const last = messages.at(-1);
    if (last.role === "tool") throw new Error(`The cell failed: ${last.content}`);
    return [["repl", { code: last.content.split("Question: ").at(-1) }]];
  });
  const settings = (root) => `
    model = "instant/model"
    providers.instant = { base_url = "${model.url}", concurrency = 32 }
    budget.tokens = 10000000000
    workspaces.app.path = ${JSON.stringify(root)}`;
  return { delay, settings, url: model.url, close: model.close };
}

/** The built daemon. `ask` runs a cell over the paths and gives what it submits. */
export async function daemon(toml) {
  const worker = await ours({ toml });
  const asking = (call) => async (question, paths) => {
    const { artifacts } = await runTask(call, { data: { skill: "answer-with-rlm", question, paths } });
    return artifacts.at(-1).parts.find((part) => part.data).data.answer;
  };
  const status = `/proc/${worker.pid}/status`;
  return {
    ask: asking(overHttp(worker)),
    askOverWebSocket: asking(await overWebSocket(worker)),
    /** Only Linux keeps a peak that another process can read. */
    peakMb: () => (existsSync(status) ? /VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1] / 1024 : Number.NaN),
    stop: worker.stop,
  };
}

/** `codetether ask`, from start to exit. */
export function command(toml, cwd) {
  const folder = newFolder();
  const config = join(folder, "config.toml");
  writeFileSync(config, toml);
  return async (question, paths) => {
    const args = [
      "--import",
      REPORT_PEAK,
      CLI,
      "ask",
      question,
      ...paths,
      "--json",
      "--config",
      config,
      "--data-dir",
      folder,
    ];
    const { stdout, stderr } = await run(process.execPath, args, { cwd, env: { PATH: process.env.PATH } });
    return { answer: JSON.parse(stdout).answer, peakMb: /peak (\d+)/.exec(stderr)[1] / 1024 };
  };
}
