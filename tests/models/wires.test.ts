import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadSettings } from "../../src/config/load-settings.ts";
import type { SettingsInput } from "../../src/config/settings.ts";
import type { Message } from "../../src/models/model.ts";
import { createModels } from "../../src/models/models.ts";
import { keysFrom } from "../support/agent.ts";
import { APIS, type Api, call, type Script, scriptedModel, silence, together } from "../support/scripted-model.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };
const tools = [{ name: "look", description: "Looks.", parameters: { type: "object", properties: {} } }];
const hello: Message[] = [{ role: "user", text: "Hello" }];
const atOnce = { "retry-after": "0" };

function modelsFor(settings: SettingsInput, keys = keysFrom()) {
  return createModels({ settings: loadSettings({ settings, env: {}, cwd: "/" }), keys, log });
}

async function connect(api: Api, script: Script, { provider = {}, name = "own/model", key, keys, ...settings } = {}) {
  const server = await scriptedModel(script, { api, key });
  onTestFinished(server.close);
  const providers = { [name.split("/")[0]]: { api, base_url: server.url, ...provider } };
  const models = modelsFor({ model: name, providers, ...settings }, keys);
  const complete = async (messages = hello, { role = "any", ...request } = {}) => {
    const { signal } = new AbortController();
    return (await models.forRole(role)).complete({ system: "Be.", tools, cacheKey: "k", messages, signal, ...request });
  };
  return { server, complete };
}

const answered = ({ message }): Message[] => [
  ...hello,
  message,
  { role: "tool", results: message.calls.map(({ id }) => ({ id, text: "seen" })) },
];

describe.each(APIS)("%s", (api) => {
  test("streams text, and gathers calls from their fragments", async () => {
    const reply = { text: "Looking.", ...together(call("look", { at: "a" }), call("look", { at: "b" })) };
    const { complete } = await connect(api, [reply]);
    const fragments: string[] = [];
    const { message, stop } = await complete(hello, { onText: (text) => fragments.push(text) });
    expect(fragments).toEqual(["Look", "ing."]);
    expect(message.calls.map((made) => made.arguments)).toEqual(['{"at":"a"}', '{"at":"b"}']);
    expect(stop).toBe("end");
  });

  test("replays reasoning unchanged to the model that made it, and to no other", async () => {
    const script = [{ thinking: "secret plan", text: "Hm.", ...call("look") }, "same", "other"];
    const { server, complete } = await connect(api, script, { roles: { second: { model: "own/another" } } });
    const history = JSON.parse(JSON.stringify(answered(await complete())));
    await complete(history);
    await complete(history, { role: "second" });
    const reasoning = new RegExp(`secret plan|${btoa("secret plan")}`);
    expect(server.requests[1].raw).toMatch(reasoning);
    expect(server.requests[2].raw).not.toMatch(reasoning);
    expect(server.requests[2].messages.map(({ text }) => text)).toEqual(["Hello", "Hm.", "seen"]);
  });

  test.each(APIS)("a history made on it goes on with %s", async (other) => {
    const first = await connect(api, [{ thinking: "plan", ...call("look", '{"at": ') }]);
    const second = await connect(other, ["fine"], { name: "second/next" });
    expect((await second.complete(answered(await first.complete()))).message.text).toBe("fine");
  });

  test("a reply with nothing in it, and half a surrogate pair, can be sent back", async () => {
    const { complete } = await connect(api, [{ thinking: "only" }, "fine"]);
    const history: Message[] = [...hello, (await complete()).message, { role: "user", text: "cut \ud83d" }];
    expect((await complete(history)).message.text).toBe("fine");
  });

  test("counts cached input once, and prices it", async () => {
    const models = { "own/model": { price: { input: 10, output: 50, cache_read: 1 } } };
    const { complete } = await connect(api, [{ text: "x", usage: { input: 1000, cached: 800, output: 100 } }], {
      models,
    });
    const expected = { inputTokens: 1000, cacheReadTokens: 800, outputTokens: 100, costUsd: 0.0078 };
    expect((await complete()).usage).toMatchObject(expected);
  });

  test("an unknown price is unknown, and missing usage is estimated", async () => {
    const { complete } = await connect(api, [{ text: "x".repeat(300), usage: false }]);
    expect((await complete()).usage).toMatchObject({ costUsd: null, estimated: true, outputTokens: 104 });
  });

  test("retries an overload in mid-stream, a 429, a 529 and broken streams", async () => {
    const script = [
      { text: "half", error: { type: "overloaded_error" } },
      { error: { status: 429, type: "rate_limit_error", headers: atOnce } },
      { error: { status: 529, type: "overloaded_error", headers: atOnce } },
      "whole",
      { ...call("look"), drop: "reset" },
      "after a reset",
      { ...call("look"), drop: "close" },
      "after a close",
    ];
    const { complete } = await connect(api, script as Script);
    for (const text of ["whole", "after a reset", "after a close"]) expect((await complete()).message.text).toBe(text);
  });

  test("waits for as long as retry-after says", async () => {
    const { complete } = await connect(api, [{ error: { status: 429, headers: { "retry-after": "42" } } }]);
    const stop = new AbortController();
    const onRetry = (notice) => stop.abort(new Error(notice));
    await expect(complete(hello, { signal: stop.signal, onRetry })).rejects.toThrow("again in 42.0 s");
  });

  const spendLimit = api === "anthropic" ? "enforced_spend_limit_reached" : "insufficient_quota";
  test.each([
    [{ status: 429, type: "rate_limit_error", code: spendLimit }, "spend limit"],
    [{ status: 404, type: "not_found_error" }, 'does not know the model "model"'],
    [{ status: 400, type: "invalid_request_error", message: "overloaded, rate limit, 529, try again" }, "refused"],
  ])("fails at once on %j", async (error, message) => {
    const { server, complete } = await connect(api, [{ error }, "unreached"]);
    await expect(complete()).rejects.toThrow(message);
    expect(server.requests).toHaveLength(1);
  });

  test("a 401 rereads the keys and tries once more, only if the key changed", async () => {
    const table = { own: "old-key" };
    const reload = vi.fn(async () => {});
    const { complete } = await connect(api, ["in"], { key: "new-key", keys: keysFrom(table, reload) });
    await expect(complete()).rejects.toThrow(/rejected the key.*Set OWN_API_KEY/);
    expect(reload).toHaveBeenCalledOnce();
    reload.mockImplementation(async () => void Object.assign(table, { own: "new-key" }));
    expect((await complete()).message.text).toBe("in");
  });

  test("a key that the provider echoes stays out of the error", async () => {
    const error = { status: 401, message: "Incorrect key: sk-very-secret" };
    const { complete } = await connect(api, [{ error }], { keys: keysFrom({ own: "sk-very-secret" }) });
    await expect(complete()).rejects.toThrow("Incorrect key: [redacted]");
  });

  test("nothing in the process's environment reaches the server", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ["API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"]) {
      for (const vendor of ["OPENAI", "ANTHROPIC"]) vi.stubEnv(`${vendor}_${name}`, "x-leak: leaked");
    }
    const { server, complete } = await connect(api, ["hi"], { provider: { headers: { "x-team": "blue" } } });
    await complete();
    expect(JSON.stringify(server.requests[0].headers)).not.toMatch(/leaked|authorization|x-api-key/);
    expect(server.requests[0].headers["x-team"]).toBe("blue");
  });

  test("gives up on a silent server", async () => {
    const { complete } = await connect(api, silence, { provider: { idle_seconds: 0.05, retries: 0 } });
    await expect(complete()).rejects.toThrow("is not answering");
  });
});

test.each([
  ["anthropic", "max_tokens", "length"],
  ["anthropic", "refusal", "refusal"],
  ["anthropic", "pause_turn", "pause"],
  ["anthropic", "stop_sequence", "end"],
  ["anthropic", "model_context_window_exceeded", "context_full"],
  ["anthropic", "schema_enforcement_failed", "malformed"],
  ["openai-chat", "length", "length"],
  ["openai-chat", "content_filter", "refusal"],
  ["openai-responses", "max_output_tokens", "length"],
  ["openai-responses", "content_filter", "refusal"],
] as const)("%s: the stop reason %s is %s", async (api, stop, expected) => {
  const { complete } = await connect(api, [{ text: "x", stop }]);
  expect((await complete()).stop).toBe(expected);
});

test("Anthropic gets adaptive thinking, an effort, and cache marks on the system prompt and the tail alone", async () => {
  const name = "anthropic/claude-opus-5-6";
  const { server, complete } = await connect("anthropic", [call("look"), "ok"], {
    name,
    models: { [name]: { effort: "high" } },
  });
  await complete(answered(await complete()));
  const { body, raw } = server.requests[1];
  expect(body).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "high" } });
  expect([body.system[0].cache_control, body.messages[2].content[0].cache_control]).not.toContain(undefined);
  expect(raw.match(/cache_control/g)).toHaveLength(2);
});

test("OpenAI's preset uses Responses, stores nothing, and asks for encrypted reasoning", async () => {
  const { server, complete } = await connect("openai-responses", ["ok"], {
    name: "openai/gpt-5.6-sol",
    provider: { api: undefined },
  });
  await complete();
  const expected = { store: false, include: ["reasoning.encrypted_content"], prompt_cache_key: "k" };
  expect(server.requests[0].body).toMatchObject(expected);
});

test.each([
  ["google/gemini-pro-latest", /"thought_signature":"sig_/, /skip_thought_signature_validator/],
  ["moonshotai/kimi-k3.1-pro", /"reasoning_content":"all of the plan"/, /"reasoning_content":" "/],
])("%s gets its own reasoning back whole, and a stand-in on another model's calls", async (name, own, standIn) => {
  const { server, complete } = await connect(
    "openai-chat",
    [{ thinking: "all of the plan", ...call("look") }, "ok", "ok"],
    { name },
  );
  const { message } = await complete();
  await complete(answered({ message }));
  await complete(answered({ message: { role: "assistant", text: "", calls: [{ ...message.calls[0], id: "other" }] } }));
  expect(server.requests.slice(1).map(({ raw }) => raw)).toEqual([
    expect.stringMatching(own),
    expect.stringMatching(standIn),
  ]);
});

test("calls that a Chat server sends with no id or index are told apart", async () => {
  const reply = { ...together(call("look", { at: 1 }), call("look", { at: 2 })), bareCalls: true };
  const { server, complete } = await connect("openai-chat", [reply, "ok"]);
  const completion = await complete();
  await complete(answered(completion));
  expect(completion.message.calls.map((made) => made.arguments)).toEqual(['{"at":1}', '{"at":2}']);
  expect(server.requests[1].last).toBe("seen\nseen");
});

test("no more requests are in flight than the provider's concurrency", async () => {
  let [now, most] = [0, 0];
  const script = async () => {
    most = Math.max(most, ++now);
    await vi.waitUntil(() => most >= 2, { interval: 10 });
    now--;
    return "ok";
  };
  const { complete } = await connect("openai-chat", script, { provider: { concurrency: 2 } });
  await Promise.all(Array.from({ length: 8 }, () => complete()));
  expect(most).toBe(2);
});

test("the fallback takes over from a model that is down, but not from a wrong name", async () => {
  const failing =
    (status) =>
    ({ model }) =>
      model === "spare" ? "spare here" : { error: { status, headers: atOnce } };
  const settings = { fallback_model: "own/spare", provider: { retries: 1 } };
  const down = await connect("openai-chat", failing(503), settings);
  expect((await down.complete()).message.text).toBe("spare here");
  await down.complete();
  expect(down.server.requests.map(({ model }) => model)).toEqual(["model", "model", "spare", "spare"]);
  await expect((await connect("openai-chat", failing(404), settings)).complete()).rejects.toThrow("does not know");
});

test("the default model is that of the first provider with a key", async () => {
  const models = modelsFor({ roles: { review: { model: "ollama/qwen" } } }, keysFrom({ deepseek: "k", google: "k" }));
  expect(await models.missing()).toBeUndefined();
  expect(await models.describe()).toEqual(["google/gemini-pro-latest", "ollama/qwen"]);
});

test.each([
  [{}, "No model is set up. Set ANTHROPIC_API_KEY."],
  [{ model: "openai/gpt-5.4" }, "has no key. Set OPENAI_API_KEY."],
  [{ model: "antropic/x" }, 'There is no provider "antropic"'],
  [{ providers: { local: { base_url: "http://127.0.0.1:1/v1" } } }, 'model = "local/'],
])("with %j, it says what is missing", async (settings, message) => {
  expect(await modelsFor(settings).missing()).toContain(message);
});
