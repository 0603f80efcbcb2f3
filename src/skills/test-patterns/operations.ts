import { setTimeout as sleep } from "node:timers/promises";
import { counted } from "../../base/counted.ts";
import { InputError } from "../../base/errors.ts";
import type { ConsumedEvents } from "../../memory/bank/events.ts";
import type { ReasoningBank } from "../../memory/bank/reasoning-bank.ts";
import { noSuchPattern } from "../../memory/bank/shelf.ts";
import type { TestRun } from "../../memory/bank/test-runs.ts";
import type { CodeSignature, PatternInput, UsageResult } from "../../memory/pattern.ts";
import { exampleOf } from "../../memory/render/examples.ts";
import { type SourceTree, treeOf } from "../../memory/source-tree.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import { readTestReport } from "../../verify/test-reports.ts";
import type { Services } from "../services.ts";
import { presentExtraction, presentFunctions, presentGaps, presentList } from "./present.ts";
import type { PatternsInput } from "./skill.ts";

const MOST_FUNCTIONS = 200;
const EVENTS = [
  "pattern:stored",
  "pattern:matched",
  "pattern:used",
  "pattern:quality_updated",
  "test:generated",
  "test:executed",
  "coverage:analyzed",
] as const;

interface Call {
  bank: ReasoningBank;
  task: SkillTask<PatternsInput>;
  tree(): Promise<SourceTree>;
}

export async function operate(services: Services, task: SkillTask<PatternsInput>): Promise<SkillResult> {
  const workspace = await services.workspaces.forTask(task);
  const bank = await (await services.knowledge(workspace)).bank();
  return OPERATIONS[task.input.operation](task.input, { bank, task, tree: () => treeOf(services, workspace) });
}

const OPERATIONS: Record<PatternsInput["operation"], (input: PatternsInput, call: Call) => Promise<SkillResult>> = {
  async extract({ testFiles, framework, projectId, minQuality, report, brief }, { bank, task }): Promise<SkillResult> {
    const extraction = await bank.extractFromFiles(
      { testFiles, framework, projectId, minQuality, coverageReport: report },
      task.signal,
    );
    const { patterns, ...rest } = extraction;
    return {
      text: presentExtraction(extraction),
      data: { ...(!brief && { patterns }), count: patterns.length, ...rest },
    };
  },

  async find(input, { bank, task }): Promise<SkillResult> {
    const {
      file,
      function: name,
      text = name,
      framework,
      patternType,
      minSimilarity,
      minQuality,
      sortBy,
      limit,
    } = input;
    const query = { framework, patternType, minSimilarity, minQuality, sortBy, limit };
    if ((await bank.findPatterns({ limit: 1 })).length === 0) await bank.extractFromFiles({}, task.signal);
    if (!file) {
      const matches = await bank.findPatterns({
        ...query,
        // Without a floor, words that name nothing would give any pattern.
        minSimilarity: minSimilarity ?? (text && !input.codeSignature ? Number.MIN_VALUE : 0),
        text,
        codeSignature: input.codeSignature as CodeSignature | undefined,
      });
      return {
        text: matches.map(({ pattern }) => exampleOf(pattern)).join("\n\n") || "No pattern fits.",
        data: { matches },
      };
    }
    const all = await bank.signaturesIn(file);
    const wanted = all.filter(
      ({ owner, signature: { functionName } }) => !name || name === functionName || name === `${owner}.${functionName}`,
    );
    const known = all.map(({ signature }) => signature.functionName).join(", ");
    if (wanted.length === 0)
      throw new InputError(
        known ? `function: ${file} has no ${name}. It has: ${known}.` : `${file} has no top-level function or method.`,
      );
    const functions = [];
    for (const { line, signature } of wanted.slice(0, MOST_FUNCTIONS))
      functions.push({
        name: signature.functionName ?? "",
        line,
        signature,
        matches: await bank.findPatterns({ ...query, codeSignature: signature }),
      });
    return { text: presentFunctions(functions, wanted.length), data: { functions, total: wanted.length } };
  },

  async list({ framework, patternType, minQuality, sortBy, limit = 20 }, { bank }): Promise<SkillResult> {
    const patterns = (await bank.findPatterns({ framework, patternType, minQuality, sortBy, limit })).map(
      ({ pattern }) => pattern,
    );
    return { text: presentList(patterns), data: { patterns } };
  },

  async stats(_, { bank }): Promise<SkillResult> {
    const data = await bank.stats();
    const kinds = data.kinds.map(
      ({ framework, type, patterns }) => `${String(patterns).padStart(7)}  ${framework} ${type}`,
    );
    return { text: [counted(data.patterns, "pattern"), ...kinds].join("\n"), data };
  },

  async get({ patternId = "" }, { bank }): Promise<SkillResult> {
    const pattern = await bank.getPattern(patternId);
    if (!pattern) throw noSuchPattern(patternId);
    const { setup, code, placeholders } = pattern.testTemplate;
    const values = placeholders.map(({ name, example = "" }) => `{{${name}}} = ${example}`).join("\n");
    return { text: [presentList([pattern]), setup, code, values].filter(Boolean).join("\n\n"), data: { pattern } };
  },

  async render({ patternId = "", function: functionName, module, framework, values }, { bank }): Promise<SkillResult> {
    const data = await bank.renderPattern(patternId, { functionName, module, framework, values });
    return { text: data.warnings.map((warning) => `// ${warning.replace(/\s+/g, " ")}\n`).join("") + data.code, data };
  },

  async store({ pattern }, { bank }): Promise<SkillResult> {
    const patternId = await bank.storePattern(pattern as PatternInput);
    return { text: `Stored ${patternId}.`, data: { patternId } };
  },

  async delete({ patternId = "" }, { bank }): Promise<SkillResult> {
    if (!(await bank.deletePattern(patternId))) throw noSuchPattern(patternId);
    return { text: `Deleted ${patternId}.`, data: { patternId } };
  },

  async "update-usage"({ patternId, projectId, result, updates }, { bank }): Promise<SkillResult> {
    const given = (updates ?? [{ patternId, result }]).map((update): object => ({ projectId, ...update })) as {
      patternId: string;
      result: UsageResult;
    }[];
    const { unknown } = await bank.updateUsageBatch(given);
    if (!updates && unknown[0]) throw noSuchPattern(unknown[0]);
    const lacking = new Set(unknown);
    const updated = given.filter((update) => !lacking.has(update.patternId)).length;
    return {
      text: `Counted ${counted(updated, "use")}.${unknown.length > 0 ? ` Unknown: ${unknown.join(", ")}.` : ""}`,
      data: { updated, unknown },
    };
  },

  async gaps({ report = "", framework, limit }, { bank, task }): Promise<SkillResult> {
    const { errors } = await bank.extractFromFiles({ coverageReport: report }, task.signal);
    const analysis = await bank.analyzeCoverage(report, { framework, limit });
    return { text: presentGaps(analysis), data: { ...analysis, errors } };
  },

  async record({ results = [], report, projectId }, { bank, tree }): Promise<SkillResult> {
    const runs = [...(results as TestRun[]), ...(report ? await runsIn(await tree(), report) : [])];
    const patternIds = await bank.recordTestRuns(runs, projectId);
    const matched = patternIds.filter(Boolean).length;
    return {
      text: `Matched ${matched} of ${counted(runs.length, "test")} to patterns.`,
      data: { matched, patternIds },
    };
  },

  async emit({ event = "test:generated", data }, { bank }): Promise<SkillResult> {
    const patternIds = await bank.emit(event, data as ConsumedEvents[typeof event]);
    return {
      text: `${event}: ${patternIds.join(", ") || "no pattern"}`,
      data: { ...(event === "coverage:analyzed" && data), patternIds },
    };
  },

  async subscribe({ seconds = 60, limit = 1000 }, { bank, task }): Promise<SkillResult> {
    const full = new AbortController();
    let events = 0;
    const stops = EVENTS.map((event) =>
      bank.on(event, async (data) => {
        if (events >= limit) return;
        if (++events === limit) full.abort();
        await task.append("events", { data: { event, ...data } });
      }),
    );
    try {
      await task.progress("Subscribed.");
      await sleep(seconds * 1000, undefined, { signal: AbortSignal.any([task.signal, full.signal]) }).catch(() =>
        task.signal.throwIfAborted(),
      );
    } finally {
      for (const stop of stops) stop();
    }
    return { text: `${counted(events, "event")}.`, data: { events } };
  },
};

async function runsIn(tree: SourceTree, report: string): Promise<TestRun[]> {
  const text = await tree.readReport(report);
  const isWritten = /^\s*[{<]/.test(text);
  const { passed, failed } = readTestReport(isWritten ? "" : text, isWritten ? [text] : [], tree.root);
  if (passed.length + failed.length === 0)
    throw new InputError(`${report} names no test. Give JUnit XML, Jest's JSON or TAP.`);
  return [...passed.map((name) => ({ name, passed: true })), ...failed.map((name) => ({ name, passed: false }))];
}
