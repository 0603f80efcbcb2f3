import { expect, onTestFinished, test } from "vitest";
import { positions } from "./support/navigation.ts";
import { threeSkills } from "./support/three-skills.ts";
import { startVault } from "./support/vault.ts";
import { spawnWorker } from "./support/worker.ts";

const KEY = "sk-ant-kept-in-vault";

test.each(["jsonrpc", "websocket"])(
  "with its key in Vault, the daemon runs the three skills for a client over %s",
  async (binding) => {
    const { root, git, model, errors, references } = await threeSkills({ logLines: 150_000, key: KEY });
    const vault = await startVault();
    onTestFinished(vault.stop);
    const putKey = (api_key) =>
      vault.put("codetether/providers/anthropic", { api_key, base_url: model.url.replace(/\/v1$/, "") });
    await putKey("sk-ant-since-rotated");
    const { send, output } = await spawnWorker({ root, binding, env: vault.env });
    // The provider's 401 makes the worker read its keys again.
    await putKey(KEY);

    const found = await send({ skill: "navigate-code", operation: "references", symbol: "area" });
    expect(positions(found.data.locations)).toEqual(references);
    const counted = await send({ skill: "answer-with-rlm", question: "How many errors?", paths: ["app.log"] });
    expect(counted.data?.answer, counted.reason).toBe(errors);
    const { data, reason } = await send({ skill: "implement-story", prd: "prd.json" });
    expect(data?.stories, reason).toMatchObject([{ id: "US-1", status: "passed", proof: "tested" }]);

    expect(git("show", `${data.branch}:src/math.js`)).toContain("double");
    expect([git("status", "--porcelain"), git("branch", "--show-current")]).toEqual(["", "main"]);
    expect([output.stdout, output.stderr, ...model.requests.map(({ raw }) => raw)].join()).not.toContain(KEY);
  },
);
