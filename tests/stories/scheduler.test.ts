import fc from "fast-check";
import { expect, test } from "vitest";
import { schedule } from "../../src/stories/scheduler.ts";
import { startOrder } from "../../src/stories/story-order.ts";

const graphs = fc
  .array(
    fc.record({
      priority: fc.nat(3),
      needs: fc.array(fc.nat(), { maxLength: 2 }),
      fails: fc.boolean(),
      asks: fc.boolean(),
      redos: fc.nat(1),
    }),
    { maxLength: 12 },
  )
  .map((jobs) =>
    jobs.map((job, index) => ({
      ...job,
      id: `${index}`,
      dependsOn: index ? job.needs.map((need) => `${need % index}`) : [],
    })),
  );

test("in any graph and timing, every job that can run ends once, after its dependencies and within the slots", async () => {
  await fc.assert(
    fc.asyncProperty(
      graphs,
      fc.integer({ min: 1, max: 4 }),
      fc.boolean(),
      fc.scheduler(),
      async (jobs, slots, inOrder, timing) => {
        const ended = new Map<string, boolean>();
        const rounds = new Map<string, number>();
        let running = 0;
        const work = async (job, untilIdle) => {
          expect(job.dependsOn.every((id) => ended.get(id))).toBe(true);
          expect(ended.has(job.id)).toBe(false);
          expect(++running).toBeLessThanOrEqual(slots);
          await timing.schedule(Promise.resolve());
          if (job.asks) {
            running--;
            await untilIdle();
            expect(++running).toBe(1);
          }
          running--;
          rounds.set(job.id, (rounds.get(job.id) ?? 0) + 1);
          if (rounds.get(job.id) <= job.redos) return "redo";
          ended.set(job.id, !job.fails);
          return job.fails ? "failed" : "passed";
        };
        await timing.waitFor(schedule({ jobs, passed: [], slots, inOrder, work }));
        for (const { id, dependsOn } of jobs) expect(ended.has(id)).toBe(dependsOn.every((other) => ended.get(other)));
      },
    ),
    { seed: 5 },
  );
});

test("with one slot, jobs start in the order that the plan gives", async () => {
  await fc.assert(
    fc.asyncProperty(graphs, async (jobs) => {
      const started = [];
      await schedule({
        jobs,
        passed: [],
        slots: 1,
        inOrder: false,
        work: async (job) => started.push(job) && "passed",
      });
      expect(started).toEqual(startOrder(jobs));
    }),
    { seed: 5 },
  );
});

test("in order, only jobs of one priority run together; an error stops new ones and is rethrown", async () => {
  const jobs = [1, 1, 2, 3].map((priority, index) => ({ id: `${index}`, priority, dependsOn: [] }));
  const events = [];
  const work = async ({ id }) => {
    events.push(`+${id}`);
    await Promise.resolve();
    events.push(`-${id}`);
    if (id === "2") throw new Error("disk full");
    return "passed" as const;
  };
  await expect(schedule({ jobs, passed: [], slots: 4, inOrder: true, work })).rejects.toThrow("disk full");
  expect(events.join(" ")).toBe("+0 +1 -0 -1 +2 -2");
});
