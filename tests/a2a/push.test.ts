import { expect, test } from "vitest";
import { gate, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { loopbackServer } from "../support/raw-a2a.ts";
import { spawnWorker, startWorker } from "../support/worker.ts";

const allowed = withPuppet({ push: { allow: ["127.0.0.1"] } });
const pushTo = (url, more = {}) => ({ returnImmediately: true, taskPushNotificationConfig: { url, ...more } });
const lastState = ({ seen }) => (seen.at(-1)?.json.statusUpdate ?? seen.at(-1)?.json.task)?.status.state;
const toldOfTheEnd = (receiver) =>
  expect.poll(() => lastState(receiver), { timeout: 40_000 }).toBe("TASK_STATE_COMPLETED");

test("a burst is merged into a few authenticated posts that lose nothing", async () => {
  const receiver = await loopbackServer();
  const { send } = await startWorker({ settings: allowed });
  await send(
    puppet(["flood", { times: 300, size: 1 }]),
    {},
    pushTo(receiver.url, { token: "t", authentication: { scheme: "Bearer", credentials: "c" } }),
  );
  await toldOfTheEnd(receiver);
  expect(receiver.seen.length).toBeLessThan(30);
  expect(logSeenIn(receiver.seen.map(({ json }) => json))).toBe("x".repeat(300));
  expect(receiver.seen[0].headers).toMatchObject({ authorization: "Bearer c", "x-a2a-notification-token": "t" });
});

test("a notification that fails is still owed after the worker is killed", async () => {
  let status = 503;
  const receiver = await loopbackServer(() => status);
  const first = await spawnWorker({ settings: allowed });
  await first.send(puppet(["append", "a"]), {}, pushTo(receiver.url));
  await expect.poll(() => first.output.stderr, { timeout: 20_000 }).toContain("tried again");
  await first.kill();
  status = 200;
  receiver.seen.length = 0;
  await startWorker({ settings: allowed, dataDir: first.dataDir });
  await toldOfTheEnd(receiver);
  expect(logSeenIn(receiver.seen.map(({ json }) => json))).toBe("a");
});

test("by default a private address is refused, whether it is written out or reached by name", async () => {
  const receiver = await loopbackServer();
  const { send, logs } = await startWorker({ settings: withPuppet() });
  await expect(send(puppet(), {}, pushTo(receiver.url))).rejects.toThrow("push.allow");
  await send(puppet(), {}, pushTo(`http://localhost:${receiver.port}`));
  await expect.poll(() => logs.join(), { timeout: 20_000 }).toMatch(/private or reserved.*given up/);
  expect(receiver.seen).toEqual([]);
});

test("a redirect is not followed", async () => {
  const elsewhere = await loopbackServer();
  const receiver = await loopbackServer((_seen, response) =>
    response.writeHead(307, { location: elsewhere.url }).end(),
  );
  const { send, logs } = await startWorker({ settings: allowed });
  await send(puppet(gate().wait), {}, pushTo(receiver.url));
  await expect.poll(() => logs.join(), { timeout: 20_000 }).toContain("answered 307");
  expect(elsewhere.seen).toEqual([]);
});
