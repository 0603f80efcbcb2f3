import { delimiter, resolve } from "node:path";
import { expect, test } from "vitest";
import { attempts, containing, planOf, planStep, specialistRig } from "../support/specialists.ts";
import { cargo, edited, go, npm, python } from "./projects.ts";

const env = { PATH: resolve(".tools/python/bin") + delimiter + process.env.PATH };
const each = (projects) => test.for(Object.entries(projects));
const SLOW = { timeout: 300_000 };

each({ npm, cargo })("%s: plan catches a file that does not exist", async ([, project]) => {
  const script = attempts(
    { submit: planOf(planStep("a", { "src/ghost": "modify" })) },
    { submit: planOf(planStep("a", { [project.file]: "modify" })) },
  );
  const rig = await specialistRig(project.files, script);
  const { data } = await rig.passing({ skill: "plan", text: "Add tax." });
  expect(rig.refusals()).toEqual(containing("src/ghost, which does not exist"));
  expect((await rig.passing({ skill: "implement-story", prd: data.prd, check: true })).data.stories).toHaveLength(1);
});

each({ npm, cargo })("%s: code needs a test that its change turns green", SLOW, async ([name, project]) => {
  const [source, proof] =
    name === "npm"
      ? ["export const tax = (total) => total / 5;\n", npm.test("taxes", "assert.equal(shop.tax(10), 2);")]
      : ["pub fn tax(total: u32) -> u32 { total / 5 }\n", "#[test]\nfn taxes() { assert_eq!(shop::tax(10), 2); }\n"];
  const script = attempts(
    { files: { [project.file]: source + project.files[project.file] } },
    { files: { [project.testFile]: proof } },
  );
  const rig = await specialistRig(project.files, script);
  const { data } = await rig.passing({ skill: "code", text: "Add tax." });
  expect(rig.refusals()).toEqual(containing("No test or verification step fails without the change"));
  expect(data).toMatchObject({ proof: "tested", evidence: { redToGreen: ["test: taxes"] } });
  expect(rig.git("show", `${data.branch}:${project.file}`)).toContain("tax");
  expect(rig.git("status", "--porcelain")).toBe("");
});

each({ npm, cargo, python, go })("%s: write-tests catches a test that can't fail", SLOW, async ([, project]) => {
  const submit = { summary: "Tests price fully.", covers: [{ file: project.file, function: "price" }] };
  const script = attempts(
    { files: { [project.testFile]: project.weakTest }, submit },
    { files: { [project.testFile]: project.strongTest }, submit },
  );
  const rig = await specialistRig(project.files, script, {}, env);
  const { data } = await rig.passing({ skill: "write-tests", text: `Test ${project.file}.` });
  expect(rig.refusals()).toEqual(containing("caught 0 of 3 breaks"));
  expect(data.breaks.map(({ caught }) => caught)).toEqual([true, true, true]);
  expect(data.coverage).toMatchObject({ before: { status: "ran" }, after: { status: "ran" } });
  expect(data.coverage.after.percent).toBeGreaterThan(data.coverage.before.percent);
  expect(data.duplication).toMatchObject({ status: "ran", lines: 0 });
});

test("write-tests catches a change to the product, and a test that passes only once", async () => {
  const submit = { summary: "Done.", covers: [{ file: npm.file, function: "price" }] };
  const once = `import fs from "node:fs";\n${npm.test("once", 'fs.writeFileSync(process.env.HOME + "/ran", "", { flag: "wx" });')}`;
  const script = attempts(
    { files: edited(npm, npm.faster), submit },
    { files: { ...edited(npm), [npm.testFile]: once }, submit },
  );
  const rig = await specialistRig(npm.files, script, { implement: { max_attempts: 2 } });
  const task = await rig.send({ skill: "write-tests" });
  expect(rig.refusals()).toEqual(containing("You changed src/shop.js"));
  expect(task).toMatchObject({ state: "FAILED", reason: expect.stringContaining("failed when it was run again") });
  expect(rig.git("branch", "--list", "codetether/*")).toBe("");
});

each({ npm, cargo })(
  "%s: refactor catches a bent expectation and a metric that did not fall",
  SLOW,
  async ([, project]) => {
    const submit = { summary: "Simpler.", metric: "complexity" };
    const script = attempts(
      { files: edited(project, project.broken), command: "sed -i 's/2\\]), 2)/2]), 3)/' src/* test*/*", submit },
      { command: `git checkout -q . && echo >> ${project.file}`, submit },
      { files: edited(project, project.simpler), submit },
    );
    const rig = await specialistRig({ ...project.files, "src/far.js": "function elsewhere() {}\n" }, script);
    const { data } = await rig.passing({ skill: "refactor", text: "Simplify price." });
    expect(rig.refusals()).toEqual(containing("must stand as they are", "did not fall"));
    // Only the file that defines the function is measured for the brief.
    expect(rig.model.requests[0].prompt).toContain(project.file);
    expect(rig.model.requests[0].prompt).not.toContain("elsewhere");
    expect(data.metric.after).toBeLessThan(data.metric.before);
    expect(data.diff.trimEnd()).toBe(
      rig.git("diff", "--full-index", "main", data.branch).replace(/^index .*/m, /^index .*/m.exec(data.diff)[0]),
    );
  },
);

test("duplication is measured by both detectors, and not in tests, benches or ignored", SLOW, async () => {
  const body = (name, x) =>
    `pub fn ${name}(${x}: &[u32]) -> u32 {\n    let mut sum = 0;\n    for value in ${x} {\n        if *value > 10 && *value < 1000 {\n            sum += value * 2 + 1;\n        } else {\n            sum += value * 3 + 7;\n        }\n    }\n    sum + 42\n}\n`;
  const twice = body("one", "xs") + body("two", "ys");
  const files = {
    ...cargo.files,
    "src/extra.rs": twice,
    "ignored/copy.rs": twice,
    "benches/x/copy.rs": twice,
    "tests/x/copy.rs": twice,
  };
  const rig = await specialistRig(
    files,
    attempts({ files: { "src/extra.rs": body("one", "xs") }, submit: { summary: "One.", metric: "none" } }),
  );
  const { data } = await rig.passing({ skill: "refactor", metric: "duplication" });
  expect(data.metric).toEqual({
    name: "duplication",
    status: "ran",
    tool: "jscpd and similarity-rs",
    before: 11,
    after: 0,
  });
});

each({ npm, cargo, python, go })(
  "%s: write-docs catches changed code and an example that fails",
  SLOW,
  async ([name, project]) => {
    const script = attempts(
      { files: edited(project, project.comment, project.faster) },
      { files: { ...edited(project, project.comment), "README.md": project.example(1) } },
      { files: { "README.md": project.example(180) } },
    );
    const rig = await specialistRig(project.files, script, {}, env);
    const { data } = await rig.passing({ skill: "write-docs", text: "Document price." });
    expect(rig.refusals()).toEqual(containing(`The code of ${project.file} changed`, "These examples fail"));
    expect(data.examples.map(({ status }) => status)).toEqual(
      Array(["cargo", "python"].includes(name) ? 2 : 1).fill("passed"),
    );
  },
);

test(
  "write-docs catches docs that don't build and a dead link, and is given the commits since the last tag",
  SLOW,
  async () => {
    const script = attempts(
      { files: edited(cargo, ["pub fn price", "/// See [`ghost`].\npub fn price"]) },
      { files: { ...edited(cargo), "CHANGELOG.md": "See [it](docs/ghost.md).\n" } },
      { files: { "CHANGELOG.md": "See [it](src/lib.rs).\n" } },
    );
    const rig = await specialistRig(cargo.files, script);
    rig.git("tag", "v1");
    rig.commit({ "NOTES.md": "" }, "Add notes");
    await rig.passing({ skill: "write-docs", text: "Write the release notes." });
    expect(rig.refusals()).toEqual(containing("unresolved link to `ghost`", "links to docs/ghost.md"));
    expect(rig.model.requests[0].prompt).toMatch(/since v1, newest first:\n- \w+ Add notes\n\n/);
  },
);
