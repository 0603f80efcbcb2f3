import { expect, test } from "vitest";
import { WebSocketTransport } from "../../src/a2a/websocket-transport.ts";
import { assistRig } from "../support/assist.ts";
import { call, silence, together } from "../support/scripted-model.ts";
import { coder, honestly, prdOf, story, storyRig } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { KEY, openTui } from "../support/tui.ts";
import { startWorker, TOKEN } from "../support/worker.ts";

const overSocket = (url) => new WebSocketTransport(`${url.replace("http", "ws")}/a2a/ws`, { token: TOKEN });

test("a turn shows its Markdown, folded calls, diff and branch, and the session can be resumed", async () => {
  const rig = await assistRig([
    { text: "Looking.", ...together(call("read", { path: "a.txt" }), call("glob", { pattern: "*.txt" })) },
    call("write", { path: "a.txt", content: "two\n" }),
    "It is **two** now.\n\n- first\n- second",
    ({ messages }) => `You began with: ${messages[0].text}`,
  ]);
  const tui = await openTui(overSocket(rig.url));
  tui.type(`Make it two\r`);
  await tui.shows("1 file changed on the branch codetether/make-it-two");
  expect(tui.text()).toMatch(
    /> Make it two\s+Looking\.\s+▸ 3 tool calls: read, glob, write.*\s+± a.txt \+1 -1[\s\S]*It is two now\.\s+• first\s+• second/,
  );
  expect(tui.styled()).toContain("\x1b[31m-one\x1b[39m\n  \x1b[32m+two");
  tui.type(KEY.ctrlO);
  await tui.shows(/▾ read a.txt\n.*one\n▾ glob \*.txt\n +a.txt/);

  const later = await openTui(overSocket(rig.url));
  later.type("/sessions\r");
  await later.shows(/> now\s+1\s+Make it two/);
  later.type(KEY.enter);
  await later.shows("It is two now.");
  later.type(KEY.up);
  expect(later.app.editor.text).toBe("Make it two");
  later.type(`${KEY.ctrlC}And before?\r`);
  await later.shows("You began with: Make it two");
});

test("questions and approvals are answered in place, and a turn is steered and interrupted", async () => {
  let release: (value?: unknown) => void;
  const rig = await assistRig([
    call("ask_caller", { question: "Tabs or spaces?" }),
    call("request_network", { command: "echo ran-it", reason: "to install" }),
    () => new Promise((resolve) => (release = () => resolve(call("list", {})))),
    silence,
  ]);
  const tui = await openTui(rig.worker.client());
  tui.type("Go\r");
  await tui.shows(/Tabs or spaces\?[\s\S]*Type your answer/);
  tui.type("spaces\r");
  await tui.shows(/▸ request_network[\s\S]*echo ran-it[\s\S]*Type yes to allow it once/);
  tui.type("no\r");
  await expect.poll(() => release).toBeDefined();
  tui.type("Use four\r");
  await expect
    .poll(async () => (await rig.get(tui.app.chat.turn.task.id)).history.at(-1).parts[0].text)
    .toBe("Use four");
  release();
  await expect.poll(() => rig.model.requests.length).toBe(4);
  expect(rig.model.requests.slice(1).map(({ last }) => last)).toEqual([
    "spaces",
    expect.stringContaining("refused"),
    expect.stringContaining("Use four"),
  ]);
  tui.type("\x1b");
  await tui.shows("Interrupted.");
  expect((await rig.get(tui.app.chat.turn.task.id)).state).toBe("CANCELED");
});

test("a call's output is shown while its turn is still at work, to one who joins it too", async () => {
  const counting = call("bash", { command: "echo x >> n; echo count $(wc -l < n)" });
  const rig = await assistRig([
    counting,
    call("read", { path: "gone" }),
    counting,
    call("ask_caller", { question: "More?" }),
  ]);
  const tui = await openTui(overSocket(rig.url));
  const outputs = /▾ bash.*\n +count 1\n✗ read gone\n +Error[\s\S]*▾ bash.*\n +count 2\n/;
  tui.type(`${KEY.ctrlO}Count\r`);
  await tui.shows("Type your answer");
  await tui.shows(outputs);

  const joining = await openTui(overSocket(rig.url));
  joining.type(KEY.ctrlO);
  await joining.app.openSession(tui.app.chat.session);
  await joining.shows(outputs);
});

test("an answer that the worker did not get is given back, and one from another client moves the turn on", async () => {
  const rig = await assistRig([call("ask_caller", { question: "Which?" }), ({ last }) => `You said ${last}.`]);
  const tui = await openTui(overSocket(rig.url));
  tui.type("Go\r");
  await tui.shows("Type your answer");
  await rig.worker.close(AbortSignal.abort());
  tui.type("mine\r");
  await expect.poll(() => tui.app.editor.text).toBe("mine");
  const settings = { ...rig.setup.settings, server: { port: Number(new URL(rig.url).port) } };
  const restarted = await startWorker({ ...rig.setup, settings, dataDir: rig.dataDir });
  await restarted.reply(tui.app.chat.turn.task.id, "theirs");
  await tui.shows("You said theirs.");
});

test("what was sent is recalled in the next run, less the answers to questions", async () => {
  const rig = await assistRig([call("ask_caller", { question: "Password?" }), "Thanks."]);
  const dataDir = tempFolder({ "tui-history.jsonl": '"older"\n{"cut sh\n' });
  const first = await openTui(rig.worker.client(), { dataDir });
  first.type("two\nlines\r");
  await first.shows("Type your answer");
  first.type("a secret\r");
  await first.shows("Thanks.");

  const { type, app } = await openTui(rig.worker.client(), { dataDir });
  type(KEY.up);
  expect(app.editor.text).toBe("two\nlines");
  type(KEY.up + KEY.up);
  expect(app.editor.text).toBe("older");
});

test("a turn goes on across a restart of the worker, and nothing is shown twice", async () => {
  const rig = await assistRig([{ text: "Step one.", ...call("list", {}) }, silence, "Step two."]);
  const tui = await openTui(overSocket(rig.url));
  tui.type("Go\r");
  await expect.poll(() => rig.model.requests.length).toBe(2);
  await rig.worker.close(AbortSignal.abort());
  await tui.shows("reconnecting");
  const settings = { ...rig.setup.settings, server: { port: Number(new URL(rig.url).port) } };
  await startWorker({ ...rig.setup, settings, dataDir: rig.dataDir });
  await tui.shows("No file was changed.");
  expect(tui.text().match(/Step \w+/g)).toEqual(["Step one", "Step two"]);
});

test("a message that the worker did not get is given back", async () => {
  const rig = await assistRig([]);
  const tui = await openTui(overSocket(rig.url));
  await rig.worker.close(AbortSignal.abort());
  tui.type("Keep me\r");
  await expect.poll(() => tui.app.editor.text).toBe("Keep me");
  expect(tui.app.chat.entries).toEqual([]);
  expect(tui.app.notice).toMatch(/ECONNREFUSED|closed/);
});

test("the board of a run that another client started has every story, the gates and the cost", async () => {
  let release: (value?: unknown) => void;
  const held = new Promise((resolve) => (release = resolve));
  const script = coder(async (id) => (id === "B" ? held.then(() => honestly(id)) : honestly(id)));
  const prd = prdOf([story("A"), story("B", { depends_on: ["A"] }), story("C", { depends_on: ["B"] })]);
  const rig = await storyRig(prd, script, {
    settings: { models: { "scripted/model": { price: { input: 100, output: 100 } } } },
  });
  const { id } = await rig.start({ skill: "implement-story" });
  await expect.poll(async () => (await rig.get(id)).metadata["story:B"]).toBeDefined();

  const tui = await openTui(overSocket(rig.url));
  tui.type("\t");
  await tui.shows(/● working\s+implement-story/);
  tui.type(KEY.enter);
  await tui.shows(/A\s+Add A\s+✓ passed\s+1\s+\$\d.*\nB\s+Add B\s+● coding.*\nC\s+Add C\s+· to do/);
  expect(tui.text()).toMatch(/test\s+✓ green\s+sh run-tests.sh/);
  release();
  await tui.shows(/✓ completed[\s\S]*C\s+Add C\s+✓ passed/);
});

test("a swarm's subtasks are shown, and Ctrl-X twice cancels it", async () => {
  const subtasks = [
    { id: "quick", prompt: "Be quick." },
    { id: "slow", prompt: "Be slow.", dependsOn: ["quick"] },
  ];
  const rig = await assistRig([call("submit", { subtasks }), "Did it.", silence]);
  const tui = await openTui(rig.worker.client());
  tui.type("/swarm Do both\r");
  await tui.shows(/quick\s+✓ done\s+reads.*\nslow\s+● working\s+reads\s+quick/);
  tui.type(KEY.ctrlX);
  expect(tui.text()).toContain("Press Ctrl-X again");
  tui.type(KEY.ctrlX);
  await tui.shows("· canceled  swarm");
});

test("/ask shows the input and the sub-calls", async () => {
  const rig = await assistRig(({ tools, step }) =>
    tools.length === 0 ? "fine" : step === 0 ? call(tools[0], { code: 'await llm("Say fine")' }) : silence(),
  );
  const tui = await openTui(rig.worker.client());
  tui.type("/ask How is it? @a.txt\r");
  await tui.shows(/Input: 4 \w+ in 1 file\n█+ 1 of 1 sub-call/);
});

test("a language server is shown once it runs, to those who may use its workspace", async () => {
  const rig = await assistRig([], { files: { "a.ts": "export function greet() {}\n" } });
  const tui = await openTui(overSocket(rig.url));
  tui.type("/servers\r");
  await tui.shows(/typescript\s+not running/);
  tui.type("/nav definition greet\r");
  await tui.shows("a.ts:1");
  tui.type("/nav rename a.ts:1:17 welcome\r");
  await tui.shows("+export function welcome");
  expect(tui.text().match(/function welcome/g)).toHaveLength(1);
  tui.type("/servers\r");
  await tui.shows(/typescript\s+✓ ready\s+app/);
  const stranger = await openTui(rig.worker.client({ name: "stranger", workspaces: [] }));
  expect(stranger.app.backend.resources.languageServers.flatMap(({ running }) => running)).toEqual([]);
});

test("the picked model answers, and one that is not on offer is refused", async () => {
  const rig = await assistRig(({ model }) => `I am ${model}.`, {
    settings: { models: { "scripted/other": {} } },
    env: { OPENAI_API_KEY: "a-key-for-something-else" },
  });
  const tui = await openTui(overSocket(rig.url));
  expect(tui.app.backend.resources.modelChoices).toEqual(["scripted/model", "scripted/other"]);
  tui.type("/model\r");
  await tui.shows("scripted/other");
  tui.type(`${KEY.down}${KEY.down}\rWho?\r`);
  await tui.shows("I am other.");
  expect(await rig.send("Who?", { metadata: { model: "scripted/dear" } })).toMatchObject({
    state: "REJECTED",
    reason: expect.stringContaining("metadata.model: choose one of scripted/model, scripted/other"),
  });
});

test("input takes many lines and pastes, commands complete, and Ctrl-C leaves only when pressed twice", async () => {
  const tui = await openTui((await startWorker()).worker.client());
  expect(tui.text()).toContain("No model is set up");
  tui.type("one\\\rtwo\nthree\x1b\r\x1b[200~a\r\n\x03b\x1b[201~");
  expect(tui.app.editor.text).toBe("one\ntwo\nthree\na\n\x03b");
  tui.type(`${KEY.ctrlC}/hlep\r`);
  await tui.shows("Did you mean /help?");
  tui.type(`${KEY.ctrlC}/he\t\r`);
  await tui.shows("Implement a PRD's stories");
  tui.type(KEY.ctrlC);
  expect(tui.hasQuit).toBe(false);
  tui.type(KEY.ctrlC);
  expect(tui.hasQuit).toBe(true);
});
