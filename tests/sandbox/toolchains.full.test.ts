import { execSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { gitRepo, worktreeOf } from "../support/git-repo.ts";

/** Each has one real dependency from its registry, and a test that expects 42. */
const PROJECTS = {
  npm: {
    files: {
      "package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}',
      "a.test.js": 'require("assert").ok(require("is-number")(require("./a")) && require("./a") === 42);',
      "a.js": "module.exports = 41;",
    },
    install: "npm install --no-audit --no-fund",
    fix: "sed -i s/41/42/ a.js",
    test: "npm test",
  },
  cargo: {
    files: {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      "src/lib.rs": '#[test]\nfn a() { assert_eq!(itoa::Buffer::new().format(41), "42"); }\n',
    },
    install: "cargo fetch",
    fix: "sed -i s/41/42/ src/lib.rs",
    test: "cargo test",
  },
  go: {
    files: {
      "go.mod": "module a\n\ngo 1.21\n\nrequire github.com/google/uuid v1.6.0\n",
      "a_test.go":
        'package a\nimport ("testing"; "github.com/google/uuid")\nfunc TestA(t *testing.T) { if len(uuid.NewString())+5 != 42 { t.Fail() } }\n',
    },
    install: "go mod tidy",
    fix: "sed -i s/+5/+6/ a_test.go",
    test: "go test -vet=off ./...",
  },
  pytest: {
    files: {
      "pyproject.toml": '[project]\nname = "a"\nversion = "1"\ndependencies = ["six", "pytest"]\n',
      "src/a/__init__.py": "import six\nfrom ._version import version\nANSWER = 41\n",
      "tests/test_a.py": "import a\ndef test_a(): assert a.ANSWER == 42\n",
    },
    install: "python3 -m venv .venv && .venv/bin/pip install -q -e . && echo version=1 > src/a/_version.py",
    fix: "sed -i s/41/42/ src/a/__init__.py",
    test: "pytest",
  },
};
const ignored = { ".gitignore": "node_modules/\ntarget/\n.venv/\n*.egg-info/\n_version.py\n" };

describe.each(Object.entries(PROJECTS))("%s", (_name, project) => {
  test.each(["the checkout", "setup"])(
    "tests the worktree's own code, offline, with dependencies from %s",
    async (source) => {
      const repo = gitRepo({ ...project.files, ...ignored });
      execSync(project.install, { cwd: repo.root, stdio: "pipe" });
      repo.commit({}, "Lock");
      if (source === "setup") repo.git("clean", "-fdxq");
      const app = source === "setup" ? { setup: project.install } : {};
      const { sh, worktree } = await worktreeOf(repo.root, { workspaces: { app } });

      expect((await sh(project.test)).exitCode).not.toBe(0);
      expect(await sh(`${project.fix} && ${project.test}`)).toMatchObject({
        exitCode: 0,
        output: expect.stringMatching(/ok|pass/),
      });
      expect((await worktree.diff()).match(/^diff --git/gm)).toHaveLength(1);
    },
    240_000,
  );
});
