// node bench/skills.bench.mjs [--from REPOSITORY] [--rounds N] [SKILL]...
// Every skill through each interface, beside a tenth of a repository's files and beside all of them.
import { execFile } from "node:child_process";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { stringify } from "smol-toml";
import {
  CLI,
  interleaved,
  newFolder,
  ours,
  overHttp,
  overWebSocket,
  row,
  runTask,
  TOKEN,
  timed,
} from "./a2a/agents.mjs";
import { instantModel } from "./agent/instant-model.mjs";
import { CASES, script } from "./skills/cases.mjs";
import { project } from "./skills/project.mjs";

const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { from: { type: "string", default: here("") }, rounds: { type: "string", default: "3" } },
});
const env = { PATH: here(".tools/bin") + delimiter + process.env.PATH, HOME: process.env.HOME, PEER_TOKEN: TOKEN };
const model = await instantModel((body) => {
  model.log.length = 0;
  return script(body);
});
const peer = await ours();

/** A daemon on the project, and a function that times one task through each interface. */
async function bench(scale) {
  const { root, files, bytes } = project(resolve(values.from), 10 / scale);
  console.log(`${scale}x: ${files} files, ${(bytes / 1e6).toFixed(1)} MB`);
  const toml = stringify({
    log_level: "error",
    model: "instant/model",
    sandbox_read: [here(".tools"), here("node_modules")],
    providers: { instant: { base_url: model.url } },
    specialists: { scanner_network: false },
    peers: { other: { url: peer.url, token_env: "PEER_TOKEN" } },
    workspaces: { app: { path: root } },
  });
  const dataDir = newFolder();
  const daemon = await ours({ dataDir, toml, env });
  const calls = [overHttp(daemon), await overWebSocket(daemon)];
  const flags = ["--config", join(dataDir, "config.toml"), "--data-dir", newFolder(), "--workspace", "app"];
  return async (skill) => {
    const input = () => CASES[skill](scale);
    const [http, webSocket] = calls.map((call) => () => timed(() => runTask(call, { data: { skill, ...input() } })));
    const command = () =>
      promisify(execFile)(process.execPath, [CLI, "send", skill, JSON.stringify(input()), ...flags], { env });
    const first = await http();
    return [first, ...(await interleaved(Number(values.rounds), [http, webSocket, () => timed(command)]))];
  };
}

const [small, large] = [await bench(1), await bench(10)];
row("Skill, in ms at 1x / 10x", "A daemon's first", "HTTP", "WebSocket", "CLI, with no daemon");
row(...Array(5).fill("---"));
const ms = (time) => Number(time.toPrecision(time < 100 ? 2 : 3)).toLocaleString("en");
for (const skill of positionals.length > 0 ? positionals : Object.keys(CASES)) {
  const [one, ten] = [await small(skill), await large(skill)];
  row(`\`${skill}\``, ...one.map((time, index) => `${ms(time)} / ${ms(ten[index])}`));
}
process.exit();
