import fc from "fast-check";
import { expect, test } from "vitest";
import { SlotPool, TaskSlots } from "../../src/tasks/slots.ts";

const step = fc.record({
  task: fc.nat(3),
  action: fc.constantFrom("take", "take", "release", "pause", "unpause", "close"),
});

test("whatever tasks do, no more slots are in use than there are, and all come back", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 3 }),
      fc.array(step, { maxLength: 60, size: "max" }),
      async (size, steps) => {
        const pool = new SlotPool(size);
        const tasks = [0, 1, 2, 3].map((index) => ({ slots: new TaskSlots(pool, `client ${index % 2}`), held: [] }));
        for (const { task, action } of steps) {
          const { slots, held } = tasks[task];
          if (action === "take")
            slots.take().then(
              (release) => held.push(release),
              () => {},
            );
          else if (action === "release") held.pop()?.();
          else if (action === "close") slots.close(held.splice(0));
          else slots.setPaused(action === "pause");
          await new Promise(process.nextTick);
          expect(tasks.flatMap((each) => each.held).length).toBeLessThanOrEqual(size);
        }
        for (const { slots } of tasks) slots.close("over");
        let granted = 0;
        for (let count = 0; count <= size; count++) pool.request("last", () => granted++);
        expect(granted).toBe(size);
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});
