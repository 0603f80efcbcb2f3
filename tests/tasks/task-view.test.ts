import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeBurst } from "../../src/a2a/push-payloads.ts";
import { TaskView } from "../../src/tasks/task-view.ts";

const accepted = {
  kind: "accepted",
  at: 0,
  contextId: "c",
  caller: { name: "a" },
  skill: "s",
  message: { messageId: "m", role: "ROLE_USER", parts: [] },
};
const script = fc.array(
  fc.oneof(fc.constantFrom("save", "crash"), fc.record({ name: fc.constantFrom("x", "y"), text: fc.string() })),
  { size: "medium" },
);

/** The log that a script makes, and the artifacts that it should leave. */
function play(steps) {
  const view = new TaskView("t", accepted);
  const log = [];
  const write = (event) => view.apply(log[log.push({ seq: view.seq + 1, event }) - 1]);
  let expected = new Map();
  let saved = new Map();
  for (const step of steps) {
    if (step === "save") {
      write({ kind: "checkpoint", taken: [] });
      saved = new Map(expected);
    } else if (step === "crash") {
      view.rollback().forEach(write);
      expected = new Map(saved);
    } else {
      write({ kind: "artifact", name: step.name, parts: [{ text: step.text }], append: view.artifacts.has(step.name) });
      expected.set(step.name, [...(expected.get(step.name) ?? []), { text: step.text }]);
    }
  }
  return { view, log, expected };
}

test("a resume leaves exactly what was there at the last checkpoint", () => {
  fc.assert(
    fc.property(script, (steps) => {
      const { view, expected } = play(steps);
      expect(view.artifacts).toEqual(expected);
    }),
    { seed: 1 },
  );
});

test("merging any stretch of the log leaves a receiver with the same artifacts", () => {
  fc.assert(
    fc.property(script, fc.nat(20), (steps, cut) => {
      const { log, expected } = play(steps);
      const receiver = new TaskView("t", accepted);
      for (const event of [...log.slice(0, cut), ...mergeBurst(log.slice(cut))]) receiver.apply(event);
      expect(receiver.artifacts).toEqual(expected);
    }),
    { seed: 1 },
  );
});
