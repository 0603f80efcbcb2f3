import { hash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitRepo, worktreeOf } from "../support/git-repo.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

function withSubmodule(repo, path, { root }) {
  const submodule = (...args) => repo.git("-c", "protocol.file.allow=always", "submodule", "--quiet", ...args);
  submodule("add", root, path);
  submodule("update", "--init", "--recursive");
  repo.git("commit", "-qm", "Add a submodule");
  return repo;
}

test("submodules hold their pinned commits, and nothing else of the checkout's or of an earlier command's", async () => {
  const library = withSubmodule(gitRepo({ "lib.txt": "lib\n" }), "deep", gitRepo({ "deep.txt": "deep\n" }));
  const repo = withSubmodule(gitRepo({ "a.txt": "one\n" }), "vendor/a:é", library);
  writeFiles(repo.root, { "vendor/a:é/lib.txt": "uncommitted\n", "vendor/a:é/.env": "KEY=1\n" });
  const { worktree, sh } = await worktreeOf(repo.root);
  const look = async () => (await sh("cd vendor/a:é; cat lib.txt deep/deep.txt; ls -A")).output;
  const pinned = "lib\ndeep\n.gitmodules\ndeep\nlib.txt\n";
  expect(await look()).toBe(pinned);

  await sh("cd vendor/a:é; echo changed > lib.txt; touch new");
  expect(await worktree.diff()).toBe("");
  await worktree.reset(worktree.base);
  expect(await look()).toBe(pinned);

  await sh(`rm -r vendor; ln -s ${repo.root}/vendor vendor`);
  await worktree.reset(worktree.base);
  expect(await look()).toBe(pinned);
  expect(repo.git("-C", "vendor/a:é", "status", "--short")).toBe(" M lib.txt\n?? .env");
});

test("a submodule that the checkout lacks stays empty", async () => {
  const repo = withSubmodule(gitRepo({ "a.txt": "one\n" }), "lib", gitRepo({ "lib.txt": "lib\n" }));
  repo.git("submodule", "--quiet", "deinit", "--all");
  const { sh } = await worktreeOf(repo.root);
  expect(await sh("ls -A lib")).toMatchObject({ exitCode: 0, output: "" });
});

test("what the user's git ignores everywhere is not committed", async () => {
  const repo = gitRepo({ "a.txt": "one\n" });
  repo.git("config", "core.excludesFile", join(tempFolder({ ignore: "*.swp\n" }), "ignore"));
  const { repository, worktree, sh } = await worktreeOf(repo.root);
  await sh("touch a.swp b.txt");
  expect(await repository.changes(worktree.base, await worktree.snapshot())).toMatchObject([{ path: "b.txt" }]);
});

test("a partial clone that lacks files is refused with the fix", async () => {
  const [repo, clone] = [gitRepo({ "a.txt": "one\n", "big/b.txt": "two\n" }), tempFolder()];
  repo.git("config", "uploadpack.allowFilter", "true");
  repo.git("clone", "-q", "--filter=blob:none", "--sparse", `file://${repo.root}`, clone);
  await expect(worktreeOf(clone)).rejects.toThrow(/partial clone.*sparse-checkout disable/s);
});

test("a Git LFS file has the content that the repository holds, and counts as unchanged", async () => {
  const [held, absent] = ["large\n".repeat(50_000), "absent\n"];
  const pointer = (text) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${hash("sha256", text)}\nsize ${text.length}\n`;
  const repo = gitRepo({ ".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer(held), "b.bin": pointer(absent) });
  writeFiles(repo.root, { [hash("sha256", held).replace(/^(..)(..)/, ".git/lfs/objects/$1/$2/$1$2")]: held });
  const { repository, worktree, sh } = await worktreeOf(repo.root);
  expect((await sh("cat a.bin b.bin; touch *.bin; git status --short")).output).toBe(held + pointer(absent));
  expect(await worktree.diff()).toBe("");

  await sh("echo new > a.bin; touch empty.bin");
  const tree = await worktree.snapshot();
  expect(await repository.read([`${tree}:a.bin`, `${tree}:empty.bin`])).toEqual(["new\n", ""]);
  expect((await sh("git checkout -q a.bin; cat a.bin")).output).toBe(held);
});
