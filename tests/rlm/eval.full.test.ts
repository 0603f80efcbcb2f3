import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { cell } from "../support/rlm.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { cleanEnv, settingsFile } from "../support/worker.ts";

test("the evaluation scores the answers that code finds in its inputs as right, and others as wrong", async () => {
  const model = await scriptedModel(({ last }) => {
    const [, name] = /What does (\w+)\(\) return/.exec(last) ?? [];
    return cell(`
      let total = 0;
      for (let file = ${name ? `context.grep(/function ${name}/)[0].file` : "undefined"}; file; ) {
        const { text } = context.only(file);
        total += Number(/(\\d+);/.exec(text)[1]);
        file = /m\\d+\\.js/.exec(text)?.[0];
      }
      submit(total)`);
  });
  const { config } = settingsFile({ settings: model.settings });
  const run = promisify(execFile)(process.execPath, ["bench/rlm/eval.mjs", "code", "--config", config], {
    env: cleanEnv(),
  });
  await expect(run).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/code-1: expected \d+, got 0\ncode-2: right[\s\S]*In all: 5 of 10/),
  });
});
