import { once } from "node:events";
import { createServer } from "node:http";
import { delimiter, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { attempts, containing, specialistRig } from "../support/specialists.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { cargo, edited, go, npm, python } from "./projects.ts";

/** An advisory database on loopback. */
async function serving(status: number, body: object) {
  const server = createServer((request, response) => {
    request.resume();
    response
      .writeHead(status, { "content-type": "application/json" })
      .end(
        JSON.stringify(
          request.method === "GET" ? { name: "leaky", versions: { "1.0.0": { version: "1.0.0" } } } : body,
        ),
      );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

const lock = {
  lockfileVersion: 3,
  packages: { "": { dependencies: { leaky: "1.0.0" } }, "node_modules/leaky": { version: "1.0.0" } },
};
const npmFiles = {
  ...npm.files,
  "package.json": JSON.stringify({ ...JSON.parse(npm.files["package.json"]), dependencies: { leaky: "1.0.0" } }),
  "package-lock.json": JSON.stringify(lock),
};
const osv = (id, ecosystem, name, more = {}) => ({
  schema_version: "1.3.1",
  id,
  modified: "2024-01-01T00:00:00Z",
  summary: "It leaks",
  affected: [
    {
      package: { name, ecosystem },
      ranges: [{ type: name === "stdlib" ? "SEMVER" : "ECOSYSTEM", events: [{ introduced: "0" }, { fixed: "9.0.0" }] }],
      ...more,
    },
  ],
});

const ROWS = {
  npm: async () => ({
    project: { ...npm, files: npmFiles },
    source: await serving(200, {
      leaky: [
        {
          id: 1,
          url: "https://example.test/GHSA-test",
          title: "It leaks",
          severity: "high",
          vulnerable_versions: "<9.0.0",
        },
      ],
    }),
    rules: ["GHSA-test", "eslint(no-eval)"],
  }),
  cargo: async () => ({
    project: cargo,
    source: tempFolder({
      "crates/shop/RUSTSEC-2024-0001.md":
        '```toml\n[advisory]\nid = "RUSTSEC-2024-0001"\npackage = "shop"\ndate = "2024-01-01"\n\n[versions]\npatched = [">= 9.0.0"]\n```\n\n# It leaks\n\nBadly.\n',
    }),
    rules: ["RUSTSEC-2024-0001", "clippy::undocumented_unsafe_blocks"],
  }),
  python: async () => ({
    project: python,
    source: await serving(200, { vulns: [osv("PYSEC-2024-1", "PyPI", "leaky")] }),
    rules: ["PYSEC-2024-1", "S307"],
  }),
  go: async () => ({
    project: go,
    source: tempFolder({
      "index/db.json": '{"modified": "2024-01-01T00:00:00Z"}',
      "index/modules.json": JSON.stringify([
        { path: "stdlib", vulns: [{ id: "GO-2024-0001", modified: "2024-01-01T00:00:00Z" }] },
      ]),
      "ID/GO-2024-0001.json": JSON.stringify({
        ...osv("GO-2024-0001", "Go", "stdlib", {
          ecosystem_specific: { imports: [{ path: "os", symbols: ["Chmod"] }] },
        }),
        database_specific: {},
      }),
    }),
    rules: ["GO-2024-0001", "G302"],
  }),
};

const finding = (file, line, name = "parse") => ({
  file,
  line,
  function: name,
  severity: "critical",
  rule: "CWE-20",
  title: "Unchecked input",
  reason: "Callers choose it.",
  fix: "Check it.",
});
const lineOf = ({ file, files }) => files[file].split("\n").findIndex((line) => /\bparse\(/.test(line)) + 2;

test.for(Object.keys(ROWS))(
  "%s: the scanners' findings are reported, and an invented one is caught",
  { timeout: 300_000 },
  async (id) => {
    const { project, source, rules } = await ROWS[id]();
    const { file } = project;
    const script = attempts(
      {
        submit: {
          summary: "Bad.",
          findings: [finding(file, 2, "login"), finding(file, 2), finding(file, 999), finding("src/ghost", 1)],
        },
      },
      { submit: { summary: "Bad.", findings: [finding(file, lineOf(project))] } },
    );
    const isFolder = source.startsWith("/");
    const settings = {
      sandbox_read: isFolder ? [source] : [],
      specialists: { scanner_network: !isFolder, advisories: { [id]: source } },
    };
    const rig = await specialistRig(project.files, script, settings);
    const task = await rig.passing({ skill: "audit-security", threat_model: "Callers are strangers." });

    expect(rig.model.requests[0].prompt).toContain("Callers are strangers.");
    expect(rig.refusals()[0].split("\n- ").slice(1)).toEqual(
      containing("defines no function login", "is not in parse", "has no line 999", "no file src/ghost"),
    );
    expect(task.data.completeness, task.text).toBe("complete");
    expect(task.data.findings.map(({ rule }) => rule).sort()).toEqual(["CWE-20", ...rules].sort());
    expect(task.data.findings.find(({ rule }) => rule === rules[1])).toMatchObject({
      file,
      function: "parse",
      line: lineOf(project),
    });
    const [{ results }] = JSON.parse(task.artifact("sarif")[0].text).runs;
    expect(results[0]).toMatchObject({
      level: "error",
      locations: [{ physicalLocation: { artifactLocation: { uri: file } } }],
    });
  },
);

test.for(Object.keys(ROWS))(
  "%s: a scanner without its database is not run, and never clean",
  { timeout: 300_000 },
  async (id) => {
    const { project, source } = await ROWS[id]();
    const isFolder = source.startsWith("/");
    const advisories = { [id]: isFolder ? tempFolder() : await serving(503, {}) };
    const rig = await specialistRig(project.files, [], {
      sandbox_read: isFolder ? [advisories[id]] : [],
      specialists: { scanner_network: !isFolder, advisories },
    });
    const task = await rig.send({ skill: "audit-security", checks_only: true, fail_on: "critical" });
    expect(task, task.text).toMatchObject({ state: "FAILED", reason: expect.stringContaining("incomplete") });
    expect(task.data.scanners[0]).toMatchObject({
      status: "not run",
      fix: expect.stringContaining(`specialists.advisories.${id}`),
    });
    expect(task.data.sarif.runs[0].invocations[0].executionSuccessful).toBe(false);
  },
);

test("a missing scanner comes with its fix", async () => {
  const PATH = process.env.PATH.split(delimiter)
    .filter((folder) => folder !== resolve(".tools/bin"))
    .join(delimiter);
  const rig = await specialistRig(cargo.files, [], {}, { PATH });
  const { data, text } = await rig.passing({ skill: "audit-security", checks_only: true });
  expect(data.scanners[0]).toMatchObject({ tool: "cargo audit", status: "not run", fix: "cargo install cargo-audit" });
  expect(text).toMatch(/^The audit is incomplete/);
});

test("a fix must be made, and must come with a test that fails without it", async () => {
  const submit = { summary: "Mended.", findings: [{ ...finding(npm.file, lineOf(npm)), fixed: true }] };
  const script = attempts(
    { submit },
    { files: edited(npm, ["eval(text);", "eval(text); // oxlint-disable-line"]), submit },
    { files: edited(npm, ["eval(", "JSON.parse("]), submit },
    { files: { [npm.testFile]: npm.test("runs no code", 'assert.throws(() => shop.parse("1 + 1"));') }, submit },
  );
  const rig = await specialistRig(npmFiles, script, {
    implement: { max_attempts: 4 },
    specialists: { advisories: { npm: await serving(200, {}) }, scanner_network: true },
  });
  const { data } = await rig.passing({ skill: "audit-security", patch: true, fail_on: "medium" });
  expect(rig.refusals()).toEqual(containing("no code changed", "hides code", "No test fails without your fix"));
  expect(data.findings.map(({ fixed }) => fixed)).toEqual([true, true]);
  expect(rig.git("show", `${data.branch}:${npm.file}`)).toContain("JSON.parse");
});
