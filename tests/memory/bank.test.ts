import { describe, expect, test } from "vitest";
import { bankRig, namesOf, SHOP } from "../support/patterns.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { connect } from "../support/worker.ts";

const signature = {
  functionName: "parse",
  parameters: [{ name: "text", type: "string", optional: false }],
  complexity: { cyclomaticComplexity: 2, cognitiveComplexity: 1 },
};
const pattern = (name = "parses it", more = {}, quality = {}) => ({
  patternType: "unit",
  framework: "jest",
  codeSignature: signature,
  testTemplate: {
    code: `it("${name}", () => expect({{functionName}}("1")).toBe(1))`,
    placeholders: [{ name: "functionName", example: "parse" }],
  },
  metadata: { name, quality: { maintainability: 0.8, reliability: 0.8, ...quality } },
  ...more,
});

async function filledRig(files = {}) {
  const rig = await bankRig({ ...SHOP, ...files });
  return { ...rig, all: (await rig.patterns("extract")).data.patterns };
}

describe("storing", () => {
  test("keeps a pattern once, and through a restart", async () => {
    const first = await bankRig();
    const { patternId } = (await first.patterns("store", { pattern: pattern() })).data;
    expect(await first.bank.storePattern(pattern())).toBe(patternId);
    await first.worker.close();
    const { patterns } = await bankRig({}, { root: first.root, dataDir: first.dataDir });
    expect((await patterns("find", { codeSignature: signature })).data.matches).toMatchObject([
      { similarity: 1, applicability: 0.8, pattern: { id: patternId } },
    ]);
  });

  test.each([
    ["metadata.quality.coverage", pattern("a", {}, { coverage: 1.2 })],
    ["framework", pattern("a", { framework: "junit" })],
    ["codeSignature.parameters", pattern("a", { codeSignature: {} })],
  ])("refuses a bad %s", async (field, bad) => {
    const { patterns, bank } = await bankRig();
    expect(await patterns("store", { pattern: bad })).toMatchObject({
      state: "REJECTED",
      reason: expect.stringContaining(field),
    });
    await expect(bank.storePatterns([pattern(), bad])).rejects.toThrow(field);
    expect((await bank.stats()).patterns).toBe(0);
  });

  test("enforces foreign keys, and deleting leaves nothing behind", async () => {
    const { worker, patterns, bank } = await bankRig();
    const { db } = worker.store;
    await expect(db.insertInto("pattern_aliases").values({ key: 1, pattern_uid: "none" }).execute()).rejects.toThrow(
      /foreign key/i,
    );
    await patterns("delete", { patternId: await bank.storePattern(pattern()) });
    for (const table of ["patterns", "pattern_groups", "pattern_keys", "pattern_aliases"])
      expect(await db.selectFrom(table).selectAll().execute()).toEqual([]);
  });
});

describe("finding", () => {
  test("puts a renamed function's own tests first", async () => {
    const { patterns } = await filledRig({
      "src/new.ts": SHOP["src/price.ts"]
        .replace("discount", "rebate")
        .replaceAll("percent", "off")
        .replaceAll(/price\b/g, "cost"),
    });
    const { data, text } = await patterns("find", { file: "src/new.ts", function: "rebate", minSimilarity: 0.75 });
    expect(data.functions[0].matches.map(({ pattern }) => pattern.codeSignature.functionName)).toEqual([
      "discount",
      "discount",
    ]);
    expect(text).toContain("expect(rebate(200)).toBe(180)");
  });

  test("by words fills an empty bank first", async () => {
    expect(
      namesOf((await (await bankRig()).patterns("find", { text: "Make slugify keep digits", limit: 1 })).data.matches),
    ).toEqual(["joins words with dashes"]);
  });

  test.each([
    [{ framework: "mocha" }, ["b"]],
    [{ patternType: "boundary" }, ["c"]],
    [{ minQuality: 0.85 }, ["c"]],
    [{ sortBy: "similarity", limit: 1 }, ["a"]],
    [{ sortBy: "quality", limit: 1 }, ["c"]],
    [{ sortBy: "usage", limit: 1 }, ["b"]],
  ])("with %j", async (query, names) => {
    const { patterns, bank } = await bankRig();
    const codeSignature = { ...signature, functionName: "other" };
    const [, b] = await bank.storePatterns([
      pattern("a"),
      pattern("b", { framework: "mocha", codeSignature }),
      pattern("c", { patternType: "boundary", codeSignature }, { reliability: 1 }),
    ]);
    await bank.updateUsage(b, "app", { success: false });
    expect(namesOf((await patterns("find", { codeSignature: signature, ...query })).data.matches)).toEqual(names);
  });

  test("is cached until any worker writes", async () => {
    const { bank, root, dataDir } = await bankRig();
    const other = await bankRig({}, { root, dataDir });
    const id = await bank.storePattern(pattern("a"));
    const find = () => bank.findPatterns({ codeSignature: signature });
    await find();
    await other.bank.updateUsage(id, "app", { success: true });
    expect((await find())[0].pattern.metadata.usage.totalUses).toBe(1);
    expect((await bank.stats()).cache).toEqual({ hits: 1, misses: 1 });
    await other.bank.storePattern(pattern("b", { patternType: "boundary" }));
    expect(await find()).toHaveLength(2);
    await other.bank.deletePattern(id);
    expect(namesOf(await find())).toEqual(["b"]);
  });
});

describe("usage", () => {
  test("moves quality and its trend", async () => {
    const { patterns, bank } = await bankRig();
    const patternId = await bank.storePattern(pattern());
    const after = async (...results) => {
      await patterns("update-usage", { updates: results.map((result) => ({ patternId, result })) });
      return (await bank.getPattern(patternId)).metadata;
    };
    expect(await after({ success: false, executionTime: 10, errors: ["boom"] }, { success: false })).toMatchObject({
      quality: { reliability: 0.648, overall: 0.724 },
      usage: { totalUses: 2, successRate: 0, avgExecutionTime: 10, trend: "declining", lastErrors: ["boom"] },
    });
    expect((await after(...Array(6).fill({ success: true, executionTime: 17 }))).usage).toMatchObject({
      successRate: expect.closeTo(0.75),
      avgExecutionTime: expect.closeTo(16),
      trend: "rising",
    });
    expect((await after(...Array(30).fill({ success: true }))).usage.trend).toBe("stable");
  });

  test("from two workers at once is all counted", async () => {
    const { bank, root, dataDir } = await bankRig();
    const other = await bankRig({}, { root, dataDir });
    const id = await bank.storePattern(pattern());
    // Two SQLite connections of one process would wait for each other on its only thread.
    if (!other.worker.store.fleet)
      for (const each of [bank, other.bank])
        await Promise.all(Array.from({ length: 10 }, () => each.updateUsage(id, "app", { success: true })));
    else
      await Promise.all(
        Array.from({ length: 20 }, (_, index) =>
          (index % 2 ? bank : other.bank).updateUsage(id, "app", { success: true }),
        ),
      );
    expect((await bank.getPattern(id)).metadata.usage.totalUses).toBe(20);
  });

  test("of an unknown pattern is refused", async () => {
    const { patterns } = await bankRig();
    expect((await patterns("update-usage", { patternId: "x", result: { success: true } })).reason).toContain(
      'no pattern "x"',
    );
  });

  test.each([
    ["its title", { results: [{ name: "takes a tenth off by default", passed: false }] }],
    [
      "its full title and file",
      { results: [{ name: "discount > takes a tenth off by default", file: "tests/price.test.ts", passed: false }] },
    ],
    [
      "its code, laid out otherwise",
      { results: [{ testCode: "test('x',()=>{expect(discount(200)).toBe(180)})", passed: false }] },
    ],
    ["code rendered from it", { results: [{ testCode: "it('y', () => { expect(tax(1)).toBe(2); })", passed: false }] }],
    ["a JUnit report", { report: "junit.xml" }],
    ["a TAP report", { report: "run.tap" }],
  ])("is recorded for a test known by %s", async (_, input) => {
    const { patterns, bank, all } = await filledRig({
      "junit.xml":
        '<testsuite><testcase name="discount &gt; takes a tenth off by default"><failure/></testcase></testsuite>',
      "run.tap": "not ok 1 - takes a tenth off by default\n",
    });
    expect((await patterns("record", input)).data.patternIds).toEqual([all[0].id]);
    expect((await bank.getPattern(all[0].id)).metadata.usage).toMatchObject({ totalUses: 1, successRate: 0 });
  });

  test("is recorded for no test where two have the title", async () => {
    const { patterns } = await filledRig({ "other.test.js": `it("joins words with dashes", () => {});` });
    expect(
      (await patterns("record", { results: [{ name: "joins words with dashes", passed: true }] })).data.patternIds,
    ).toEqual([null]);
  });
});

describe("coverage", () => {
  const hits = { 2: 1, 3: 0, 5: 1, 9: 0, 10: 0, 11: 0 };
  const lcov = `SF:/ci/shop/src/price.ts\r\n${Object.entries(hits)
    .map((hit) => `DA:${hit}\r\n`)
    .join("")}BRDA:2,0,0,-\r\nend_of_record\r\n`;
  const at = (line) => ({ start: { line: Number(line) } });
  const statementMap = Object.fromEntries(Object.keys(hits).map((line) => [line, at(line)]));
  const istanbul = JSON.stringify({
    "C:\\ci\\src\\price.ts": { statementMap, s: hits, branchMap: { 0: { loc: at(2) } }, b: { 0: [0, 1] } },
  });

  test.each([
    ["lcov", lcov],
    ["Istanbul JSON", istanbul],
  ])("in %s gives gaps with three patterns each, and coverage figures", async (_, report) => {
    const { patterns } = await bankRig({ ...SHOP, ".gitignore": "coverage", "coverage/report": report });
    const { gaps } = (await patterns("gaps", { report: "coverage/report" })).data;
    expect(gaps).toMatchObject([
      { signature: { functionName: "total" }, type: "unit", coverage: 0 },
      { signature: { functionName: "discount" }, type: "error-handling", missedLines: [3], missedBranches: [2] },
    ]);
    expect(gaps.map(({ recommendations }) => new Set(namesOf(recommendations)).size)).toEqual([3, 3]);
    expect(namesOf(gaps[1].recommendations)[0]).toBe("refuses a share above the whole");
    expect((await patterns("extract")).data.patterns.map(({ metadata }) => metadata.quality.coverage)).toEqual([
      0.6667,
      0.6667,
      0,
      undefined,
    ]);
  });

  test.each([
    ["", "covers no file"],
    ['{"total": {}}', "is a summary"],
    ["{", "not valid JSON"],
    ["SF:else.js\nDA:1,0", "none of the workspace's files"],
  ])("report %j is refused", async (report, why) => {
    expect((await (await bankRig({ ...SHOP, report })).patterns("gaps", { report: "report" })).reason).toContain(why);
  });
});

describe("events", () => {
  test("reach a remote subscriber, in order", async () => {
    const { stream, bank } = await bankRig();
    const heard = [];
    for await (const { statusUpdate, artifactUpdate } of stream({
      skill: "test-patterns",
      operation: "subscribe",
      limit: 4,
    })) {
      if (artifactUpdate?.artifact.name === "events")
        heard.push(...artifactUpdate.artifact.parts.map(({ data }) => data));
      if (statusUpdate?.status.message?.parts[0].text !== "Subscribed.") continue;
      const id = await bank.storePattern(pattern());
      await bank.findPatterns({ codeSignature: signature });
      await bank.updateUsage(id, "shop", { success: false, coverageGain: 0.1 });
    }
    expect(heard).toMatchObject([
      { event: "pattern:stored", framework: "jest", patternType: "unit", projectId: "app" },
      { event: "pattern:matched", matchCount: 1, topSimilarity: 1 },
      { event: "pattern:used", projectId: "shop", success: false, coverageGain: 0.1 },
      { event: "pattern:quality_updated", oldQuality: 0.8, newQuality: 0.76, trend: "declining" },
    ]);
  });

  test("test:generated stores only good tests, which extraction does not repeat", async () => {
    const { patterns, bank, root } = await bankRig();
    const file = "tests/new.test.ts";
    const testCode = `import { total } from "../src/price.js"; it("adds two prices", () => expect(total([1, 2])).toBe(3)); it("runs", () => {});`;
    expect(await bank.emit("test:generated", { testCode, file, coverage: 0.5 })).toEqual([]);
    const { patternIds } = (await patterns("emit", { event: "test:generated", data: { testCode, file } })).data;
    expect((await patterns("list")).data.patterns).toMatchObject([
      { id: patternIds[0], codeSignature: { functionName: "total" } },
    ]);
    writeFiles(root, { [file]: testCode });
    await patterns("extract", { testFiles: [file] });
    expect((await bank.stats()).patterns).toBe(2);
  });

  test("test:executed counts a use, even if a listener fails", async () => {
    const { bank, all, logs } = await filledRig();
    bank.on("pattern:used", () => Promise.reject(new Error("deaf")));
    expect(await bank.emit("test:executed", { testCode: SHOP["tests/text.test.ts"], passed: true })).toEqual([
      all[3].id,
    ]);
    await expect.poll(() => logs.join()).toContain("deaf");
  });

  test("coverage:analyzed gives each gap its recommendations", async () => {
    const { patterns } = await filledRig();
    const { data } = await patterns("emit", {
      event: "coverage:analyzed",
      data: { gaps: [{ signature, type: "security" }] },
    });
    expect(data.gaps[0].recommendations).toHaveLength(3);
  });
});

describe("a workspace's patterns", () => {
  async function two(more = {}, app = {}) {
    const settings = {
      workspaces: { app, other: { path: tempFolder({ "a.txt": "" }), ...more } },
      clients: { b: { token_env: "B", workspaces: ["other"] } },
    };
    const rig = await bankRig(SHOP, { settings, env: { B: "the-other-client-token" } });
    const [{ id }] = await rig.bank.extractPatterns();
    const client = await connect(rig.url, { token: "the-other-client-token" });
    return { ...rig, id, ask: (operation, input = {}) => client.send({ skill: "test-patterns", operation, ...input }) };
  }

  test("are hidden from another's client, whatever it names", async () => {
    const { ask, id } = await two();
    expect((await ask("find", { text: "discount", projectId: "app" })).data.matches).toEqual([]);
    for (const operation of ["get", "render", "delete", "update-usage"])
      expect((await ask(operation, { patternId: id, result: { success: false } })).state).toBe("REJECTED");
    expect((await ask("list", { workspace: "app" })).state).toBe("REJECTED");
  });

  test("are hidden from another folder of the same name", async () => {
    const { dataDir, bank } = await bankRig();
    await bank.extractPatterns();
    expect((await (await bankRig({}, { dataDir })).bank.stats()).patterns).toBe(0);
  });

  test("may be lent, and nothing of the borrower's comes back", async () => {
    const { ask, id, bank } = await two({ learns_from: ["app"] });
    expect((await ask("find", { text: "discount", limit: 9 })).data.matches).toHaveLength(2);
    await ask("store", { pattern: pattern("theirs") });
    await ask("update-usage", { patternId: id, result: { success: false, errors: ["theirs"] } });
    expect((await ask("delete", { patternId: id })).state).toBe("REJECTED");
    expect(JSON.stringify(await bank.findPatterns({ limit: 9 }))).not.toContain("theirs");
  });

  test("are shared where two name one bank", async () => {
    expect((await (await two({ bank: "shop" }, { bank: "shop" })).ask("stats")).data.patterns).toBe(4);
  });
});

test("words that name nothing find nothing, and JSON that is no coverage report is told apart", async () => {
  const { patterns } = await bankRig({ ...SHOP, "other.json": '{"name": "shop"}' });
  expect((await patterns("find", { text: "zebra" })).text).toBe("No pattern fits.");
  expect((await patterns("gaps", { report: "other.json" })).reason).toContain("covers no file");
});
