import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { WorkspaceFiles } from "../../src/lsp/workspace-files.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

const folder = fc.constantFrom("a", "b", "a/inner");
const step = fc.tuple(
  fc.constantFrom("write", "delete", "remove", "move"),
  folder,
  folder,
  fc.constantFrom("x.ts", "y.ts"),
);

const contents = (root: string) =>
  new Map(
    readdirSync(root, { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".ts"))
      .map((name) => [join(root, name), readFileSync(join(root, name), "utf8")]),
  );

test.each([true, false])("no change is missed, even one made just now (file events: %s)", async (useEvents) => {
  let writes = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(step, { maxLength: 4 }), { maxLength: 5 }), async (rounds) => {
      const root = tempFolder({ "a/x.ts": "", "a/inner/x.ts": "first" });
      const files = new WorkspaceFiles(root, { useEvents });
      await files.changes();
      for (const steps of rounds) {
        const before = contents(root);
        for (const [action, here, there, name] of steps) {
          mkdirSync(join(root, here), { recursive: true });
          if (action === "write") writeFileSync(join(root, here, name), "x".repeat(++writes));
          else if (action !== "move")
            rmSync(join(root, here, action === "delete" ? name : ""), { recursive: true, force: true });
          else if (here[0] !== there[0]) {
            mkdirSync(join(root, there), { recursive: true });
            rmSync(join(root, there), { recursive: true });
            renameSync(join(root, here), join(root, there));
          }
        }
        const [after, changes] = [contents(root), await files.changes()];
        for (const path of new Set([...before.keys(), ...after.keys()])) {
          if (before.get(path) === after.get(path)) continue;
          expect(changes.get(path), path).toMatch(after.has(path) ? /created|changed/ : /deleted/);
        }
      }
      files.close();
    }),
    { seed: 6, numRuns: 60 },
  );
});

test("a burst too large to follow event by event is read from the disk", async () => {
  const root = tempFolder();
  const files = new WorkspaceFiles(root);
  await files.changes();
  writeFiles(root, Object.fromEntries(Array.from({ length: 4500 }, (_, index) => [`${index}.ts`, "x"])));
  expect((await files.changes()).size).toBe(4500);
  files.close();
});
