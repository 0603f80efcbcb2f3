import { execFile } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { gitRepo } from "./support/git-repo.ts";
import { positions } from "./support/navigation.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { threeSkills } from "./support/three-skills.ts";
import { cleanEnv, settingsFile } from "./support/worker.ts";

const checkout = fileURLToPath(new URL("..", import.meta.url));
const PROGRAM = `import { createWorker, defineSkill } from "codetether-worker";
import { z } from "zod";

const shout = defineSkill({
  id: "shout",
  description: "Says it louder.",
  input: z.object({ word: z.string() }),
  // @ts-expect-error The input's type comes from its schema.
  usesModel: (input) => input.nothing,
  run: async (task) => ({ text: task.input.word.toUpperCase() }),
});
const worker = await createWorker({ skills: [shout], settings: {}, dataDir: "data", port: 0 });
const { url } = await worker.listen();
console.log(await (await fetch(url + "/.well-known/agent-card.json")).text());
await worker.close();
`;

async function run(cwd: string, program: string, ...args: string[]) {
  const env = Object.fromEntries(Object.entries(cleanEnv()).filter(([name]) => !name.startsWith("npm_")));
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** The checkout's files as they are now, committed elsewhere, so that packing it leaves this build alone. */
async function copyOfCheckout() {
  const repo = gitRepo({});
  const files = (await run(checkout, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split(
    "\0",
  );
  for (const file of files)
    if (file && existsSync(join(checkout, file))) cpSync(join(checkout, file), join(repo.root, file));
  repo.commit({});
  return repo.root;
}

const SOURCES = {
  "a git URL": async () => `git+file://${await copyOfCheckout()}`,
  async "npm pack"() {
    const folder = await copyOfCheckout();
    await run(folder, "ln", "-s", join(checkout, "node_modules"));
    return join(folder, (await run(folder, "npm", "pack", "--silent")).trim());
  },
};

test.each(Object.keys(SOURCES))(
  "installed from %s, it runs the three skills and has its types",
  { timeout: 600_000 },
  async (source) => {
    const project = tempFolder({ "package.json": '{"type": "module"}', "main.ts": PROGRAM });
    await run(
      project,
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
      "--prefer-offline",
      await SOURCES[source](),
      "zod@4",
      "@types/node@20",
    );
    const bin = (name) => join(project, "node_modules/.bin", name);
    await run(project, bin("tsc"), "--strict", "--module", "nodenext", "--types", "node", "main.ts");
    expect(await run(project, process.execPath, "main.js")).toContain('"id":"shout"');

    const { root, model, errors, references } = await threeSkills();
    const { config } = settingsFile({ root, settings: model.settings });
    const command = async (...args) =>
      JSON.parse(await run(root, bin("codetether"), ...args, "--json", "--config", config));
    expect(positions((await command("nav", "references", "area")).locations)).toEqual(references);
    expect((await command("ask", "How many errors?", "app.log")).answer).toBe(errors);
    expect((await command("ralph")).stories).toMatchObject([{ status: "passed", proof: "tested" }]);
  },
);
