import { existsSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seatbelt } from "../../src/sandbox/seatbelt.ts";
import { assistRig } from "../support/assist.ts";
import { gitRepo, workspaceServices, worktreeOf } from "../support/git-repo.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

const SECRET = "canary-of-this-test";

async function guarded() {
  const home = tempFolder({
    ".ssh/id": SECRET,
    ".aws/credentials": SECRET,
    ".npmrc": `//host/:_authToken=${SECRET}\n`,
  });
  const [repo, other] = [gitRepo({ a: "one\n", "package.json": "{}" }), tempFolder({ code: SECRET })];
  const data_dir = tempFolder({ token: SECRET });
  repo.git("remote", "add", "origin", `https://user:${SECRET}@example.com/app.git`);
  writeFiles(repo.root, { ".env": SECRET, "sub/.env.local": SECRET });
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    ANTHROPIC_API_KEY: SECRET,
    HTTPS_PROXY: `http://u:${SECRET}@proxy`,
  };
  const rig = await worktreeOf(repo.root, { data_dir, workspaces: { other: { path: other } } }, env);
  return { ...rig, repo, places: [home, other, data_dir, repo.root] };
}

test("a command sees no key, credential, data, other workspace, .env or token in a remote", async () => {
  const { sh, places, sandbox, workspaces, workspace } = await guarded();
  const look = `env; git remote -v; grep -rs canary-of "$HOME" . ${places.join(" ")}; cat a`;
  const onCheckout = { cwd: workspace.root, access: await workspaces.accessTo(workspace), timeoutMs: 20_000 };
  for (const { output } of [await sh(look), await sandbox.run(look, onCheckout)]) {
    expect(output).toMatch(/^PATH=.*\none\n$/ms);
    expect(output).not.toContain(SECRET);
  }
});

test("a command writes only to its worktree and its scratch space", async () => {
  const { sh, places, repo, worktree } = await guarded();
  const elsewhere = [...places, join(repo.root, ".git"), join(repo.root, ".git/objects"), join(worktree.top, "..")];
  await sh(`for place in . "$HOME" "$TMPDIR" ${elsewhere.join(" ")}; do echo x > "$place/made"; done`);
  expect(elsewhere.filter((place) => existsSync(join(place, "made")))).toEqual([]);
  expect(readFileSync(join(worktree.root, "made"), "utf8")).toBe("x\n");
  expect((await sh('cat "$HOME/made" "$TMPDIR/made"')).output).toBe("x\nx\n");
});

test("a command has a loopback of its own, and no other interface", async () => {
  const { sh } = await worktreeOf(gitRepo({}).root);
  const script = `const server = http.createServer((_, out) => out.end("own")).listen(0, "127.0.0.1", async () => {
    const reply = await fetch("http://127.0.0.1:" + server.address().port);
    console.log(await reply.text(), Object.keys(os.networkInterfaces()).join());
    process.exit();
  })`;
  expect((await sh(`node -e '${script}'`)).output).toBe("own lo\n");
});

test("the operator can open a folder and pass a variable", async () => {
  const tools = tempFolder({ sdk: "here\n" });
  const { sh } = await worktreeOf(
    gitRepo({}).root,
    { sandbox_read: [tools], sandbox_env: ["MODE"] },
    { ...process.env, MODE: "fast" },
  );
  expect((await sh(`echo $MODE; cat ${tools}/sdk; touch ${tools}/x`)).output).toMatch(/^fast\nhere\n.*Read-only/);
});

test("a sandbox that fails its canary gets the skill refused, with the fix", async () => {
  const { send, model } = await assistRig([], { settings: { sandbox_read: [tmpdir()] } });
  expect(await send("Go.")).toMatchObject({
    state: "REJECTED",
    reason: expect.stringMatching(/let a command reach.*sandbox = "none"/),
  });
  expect(model.requests).toEqual([]);
});

test("with no sandbox, commands still get none of the worker's variables", async () => {
  const { sandbox, workspace } = await workspaceServices(
    tempFolder(),
    { sandbox: "none" },
    { ...process.env, A_KEY: SECRET },
  );
  const { output } = await sandbox.run("env", { cwd: workspace.root, access: {}, timeoutMs: 20_000 });
  expect([output.includes("PATH="), output.includes(SECRET)]).toEqual([true, false]);
});

test("Seatbelt's profile denies by default, and takes paths as parameters", () => {
  const path = '/work "(allow default)';
  const [, , profile, parameter] = seatbelt.prefix([{ path, permission: "write" }], { cwd: path, access: {} });
  expect(profile).toMatch(/\(deny default\).*\(allow file-write\* \(subpath \(param "PATH0"\)\)\)$/s);
  expect(profile).not.toMatch(/allow default|"\*:\*"/);
  expect(parameter).toBe(`-DPATH0=${path}`);
});
