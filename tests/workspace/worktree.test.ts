import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { gitRepo, worktreeOf } from "../support/git-repo.ts";
import { writeFiles } from "../support/temp-folder.ts";

test("a change made in a worktree is published as a branch, and the checkout is left as it was", async () => {
  const repo = gitRepo({ "a.txt": "one\n", "gone.txt": "x\n" });
  writeFiles(repo.root, { "a.txt": "uncommitted\n" });
  const { repository, worktree, sh } = await worktreeOf(repo.root);

  const result = await sh("echo two >> a.txt; rm gone.txt; echo new > 'b c.txt'; git status --short > /dev/stderr");
  expect(result.output).toBe(' M a.txt\n D gone.txt\n?? "b c.txt"\n');
  expect(await worktree.diff()).toContain(" one\n+two\n");
  await repository.publish("work", String(await worktree.commit("Do it")));

  expect(repo.git("diff", "--name-status", "main", "work")).toBe("M\ta.txt\nA\tb c.txt\nD\tgone.txt");
  expect(repo.git("status", "--short")).toBe(" M a.txt");
  expect(repo.git("fsck", "--strict")).toBe("");
  expect(readdirSync(join(repo.root, ".git"))).not.toContain("worktrees");
});

test("uncommitted work outlasts a reset that is cut short, as by a kill during an install", async () => {
  const { repository, worktree, sh } = await worktreeOf(gitRepo({ "a.txt": "one\n" }).root);
  await sh("echo two > a.txt; echo new > b.txt");
  const tree = await worktree.snapshot();
  vi.spyOn(repository.installs, "sourceFor").mockImplementationOnce(async () => {
    // Lets the checkout beside it finish, since no process outlives a real kill.
    await vi.waitUntil(() => updating.mock.settledResults[0]?.type === "fulfilled", { timeout: 20_000 });
    throw new Error("killed");
  });
  const updating = vi.spyOn(worktree, "update");
  await expect(worktree.reset(worktree.base, { tree })).rejects.toThrow("killed");

  const reopened = await repository.worktree(basename(dirname(worktree.top)), worktree.base);
  expect(await reopened.snapshot()).toBe(tree);
});

test("only a branch that the worker made, and that nobody has checked out or moved, is ever moved", async () => {
  const repo = gitRepo({ "a.txt": "one\n" });
  repo.git("branch", "theirs");
  const { repository, worktree, sh } = await worktreeOf(repo.root);
  await sh("echo two > a.txt");
  const [first, second] = [String(await worktree.commit("First")), String(await worktree.commit("Second"))];

  await expect(repository.publish("theirs", first)).rejects.toThrow("didn't create");
  await repository.publish("ours", first);
  await expect(repository.publish("ours", second, worktree.base)).rejects.toThrow("has moved");
  repo.git("checkout", "-q", "ours");
  await expect(repository.publish("ours", second)).rejects.toThrow("checked out");
  repo.git("checkout", "-q", "main");
  await repository.publish("ours", second, first);
  expect(repo.git("rev-parse", "ours")).toBe(second);

  repo.git("branch", "-D", "ours");
  repo.git("branch", "ours");
  await expect(repository.publish("ours", first)).rejects.toThrow("didn't create");
});

test("git settings that a command writes never make the worker run a program", async () => {
  const repo = gitRepo({ "a.txt": "one\n" });
  const { worktree, sh, settings } = await worktreeOf(repo.root);
  const mark = join(settings.data_dir, "ran");
  const plant = `git config filter.x.clean 'touch ${mark}'; git config core.fsmonitor 'touch ${mark}'`;
  const commitOne = "echo 1 > f && git add f && git -c user.name=a -c user.email=a@b commit -qm x";
  await sh(
    `${plant}; echo '* filter=x' > .gitattributes; git init -q sub; cd sub; ${commitOne}; ${plant}; cp ../.gitattributes .`,
  );
  await worktree.snapshot();
  await sh("echo 2 > sub/f");

  expect(await worktree.diff()).toContain("+++ b/sub/f");
  expect(existsSync(mark)).toBe(false);
});

test("a reset leaves nothing of earlier commands, and a reopened worktree keeps its work", async () => {
  const repo = gitRepo({ "a.txt": "one\n", ".gitignore": "out\n" });
  const { repository, worktree, sh } = await worktreeOf(repo.root);
  await sh("echo two > a.txt; mkdir -p out/x; chmod 500 out; touch ~/left new; git commit -qam mine");
  const again = await repository.worktree("main", worktree.base);
  expect(readFileSync(join(again.root, "a.txt"), "utf8")).toBe("two\n");

  await worktree.reset(worktree.base);
  expect((await sh("cat a.txt; ls . ~ | grep -c -e out -e left -e new; git log --format=%s")).output).toBe(
    "one\n0\nStart\n",
  );
});

test("a change is replayed on a newer commit unless they conflict", async () => {
  const lines = (first: string, last: string) => `${first}\n2\n3\n4\n${last}\n`;
  const repo = gitRepo({ "a.txt": lines("1", "5") });
  const { repository, worktree } = await worktreeOf(repo.root);
  const from = worktree.base;
  const to = await repository.edit(from, new Map([["a.txt", lines("one", "5")]]));

  const merged = await repository.replay({ from, to, onto: repo.commit({ "a.txt": lines("1", "five") }) });
  expect(await repository.read([`${merged}:a.txt`, `${merged}:none`])).toEqual([lines("one", "five"), undefined]);
  expect(await repository.replay({ from, to, onto: repo.commit({ "a.txt": lines("uno", "5") }) })).toBeUndefined();
});

test("installed packages are lent read-only, caches are writable, and a monorepo's links lead to the worktree", async () => {
  const repo = gitRepo({ "package.json": "{}", "packages/own/index.js": "module.exports = 'committed'" });
  writeFiles(repo.root, { "node_modules/dep/index.js": "module.exports = 'dep'", "node_modules/@me/.keep": "" });
  symlinkSync("../../packages/own", join(repo.root, "node_modules/@me/own"));
  const { worktree, workspaces, sh } = await worktreeOf(repo.root);

  await sh(`echo "module.exports = 'changed'" > packages/own/index.js`);
  expect((await sh(`node -p "require('dep') + require('@me/own')"`)).output).toBe("depchanged\n");
  expect((await sh("mkdir node_modules/.cache")).exitCode).toBe(0);
  expect((await sh("echo x > node_modules/dep/index.js")).output).toContain("Read-only");
  expect(await worktree.diff()).not.toContain("node_modules");
  expect(await workspaces.locate(worktree, "node_modules/dep/index.js")).toBe(`${repo.root}/node_modules/dep/index.js`);
  await expect(workspaces.locate(worktree, "node_modules/dep/index.js", "write")).rejects.toThrow("read-only");
});

test("setup runs once for the same manifests, and what it installs is lent", async () => {
  const repo = gitRepo({ "package.json": "{}" });
  const setup = "mkdir -p node_modules/dep && echo $RANDOM$RANDOM > node_modules/dep/stamp";
  const first = await worktreeOf(repo.root, { workspaces: { app: { setup } } });
  const stamp = await first.sh("cat node_modules/dep/stamp");
  expect(stamp.exitCode).toBe(0);

  const later = await first.workspaces.repository(first.workspace, join(first.settings.data_dir, "later"));
  const worktree = await later.worktree("main", repo.commit({ "README.md": "hi" }));
  expect((await worktree.run("cat node_modules/dep/stamp", { timeoutMs: 9000 })).output).toBe(stamp.output);

  await first.sh(`echo '{"dependencies":{}}' > package.json`);
  expect((await first.worktree.install()).exitCode).toBe(0);
  expect((await first.sh("cat node_modules/dep/stamp")).output).not.toBe(stamp.output);
  expect(await first.worktree.diff()).toContain("dependencies");
  expect(existsSync(join(repo.root, "node_modules"))).toBe(false);
});

test("a failing setup is reported with its output", async () => {
  const repo = gitRepo({ "a.txt": "" });
  const opening = worktreeOf(repo.root, { workspaces: { app: { setup: "echo no registry; exit 3" } } });
  await expect(opening).rejects.toThrow(/exited with 3.*no registry/s);
});

test("a workspace may be a subfolder of its repository", async () => {
  const repo = gitRepo({ "apps/web/a.txt": "one\n" });
  const { worktree, sh } = await worktreeOf(join(repo.root, "apps/web"));
  await sh("echo two > a.txt");
  expect(await worktree.diff()).toContain("+++ b/apps/web/a.txt");
});
