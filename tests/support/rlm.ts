import { expect, onTestFinished } from "vitest";
import { call, type Script, type SeenRequest, scriptedModel } from "./scripted-model.ts";
import { tempFolder } from "./temp-folder.ts";
import { startWorker } from "./worker.ts";

type SubModel = Exclude<Script, unknown[]>;

export const cell = (code: string) => call("repl", { code });
export const isRoot = (request: SeenRequest) => request.tools.includes("repl");

/**
 * A model whose root runs the cells that the question lists, one for each step, and whose sub-calls `sub` answers.
 * A helper's question lists its cells in the same way.
 */
export async function rlmModel(sub: SubModel = () => "ok") {
  const model = await scriptedModel((request) => {
    if (!isRoot(request)) return sub(request);
    const question = request.messages.find(({ text }) => /^Question: /m.test(text))?.text ?? "";
    const next = JSON.parse(question.slice(question.indexOf("Question: ") + "Question: ".length))[request.step];
    return next === undefined ? "I have nothing to add." : cell(next);
  });
  onTestFinished(model.close);
  return { ...model, subCalls: () => model.requests.filter((request) => !isRoot(request)) };
}

export const asking = (cells: string | string[], input = {}) => ({
  skill: "answer-with-rlm",
  question: JSON.stringify([cells].flat()),
  ...input,
});

/** A real worker over the files, and ways to run cells in its REPL. */
export async function rlmRig(files = {}, { sub = undefined, settings = {}, root = tempFolder(files) } = {}) {
  const model = await rlmModel(sub);
  const worker = await startWorker({ root, settings: { ...model.settings, ...settings } });
  const run = (cells: string | string[], input = {}, parts = [], message = {}) =>
    worker.send([{ data: asking(cells, input) }, ...parts], message);
  return {
    ...worker,
    root,
    model,
    run,
    /** The value of an expression. */
    async value(expression: string, input = {}, parts = []) {
      const task = await run(`submit([${expression}])`, input, parts);
      expect(
        task.state,
        `${task.reason}\n${model.requests.at(-1)?.messages.map(({ text }) => text.slice(0, 500))}`,
      ).toBe("COMPLETED");
      return task.data.answer[0];
    },
    /** What the model is shown after each cell. */
    async outputs(cells: string[], input = {}) {
      const task = await run([...cells, 'submit("done")'], input);
      expect(task.data?.answer, task.reason).toBe("done");
      const { messages } = model.requests.findLast(isRoot);
      return messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    },
  };
}
