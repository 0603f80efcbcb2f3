import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { logOf, puppet, withPuppet } from "../support/puppet.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { runCli, startWorker } from "../support/worker.ts";

test("a backup taken while the worker runs restores its tasks, the unfinished ones too", async () => {
  const live = await startWorker({ settings: withPuppet() });
  const [done, asking] = [await live.send(puppet(["append", "a"])), await live.send(puppet(["ask", "?"]))];
  const [file, dataDir] = [join(tempFolder(), "it's.db"), tempFolder()];
  const backUp = () => runCli(["store", "backup", file, "--data-dir", live.dataDir]);
  expect((await backUp()).code).toBe(0);
  expect((await backUp()).stderr).toContain("exists already");

  copyFileSync(file, join(dataDir, "codetether.db"));
  const restored = await startWorker({ settings: withPuppet(), dataDir });
  expect(logOf(await restored.get(done.id))).toBe("a");
  expect(logOf(await restored.reply(asking.id, "b"))).toBe("b;");
});

test("a store from a later version, or a damaged one, is refused and left alone", async () => {
  const { worker, dataDir } = await startWorker();
  await worker.close();
  const file = join(dataDir, "codetether.db");
  const database = new DatabaseSync(file);
  database.exec("update format set version = 999");
  database.close();
  await expect(startWorker({ dataDir })).rejects.toThrow("Upgrade codetether");
  await expect(startWorker({ dataDir: tempFolder({ "codetether.db": "x".repeat(5000) }) })).rejects.toThrow(
    "not a database",
  );
});
