import { posix } from "node:path";
import * as z from "zod";
import { oneLine } from "../../agent/clip.ts";
import { InputError } from "../../base/errors.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import { evasionsIn } from "../evasions.ts";
import type { Job, JobInput } from "../job.ts";
import { missingPlaces } from "../places.ts";
import { describeGates, isProductSource } from "../project.ts";
import { isScaffolding } from "../scaffolding.ts";
import { type Judgement, runSpecialist, type Work } from "../specialist.ts";
import { SEVERITIES, type Severity } from "../toolchains/toolchain.ts";
import { asSarif, describeFinding, type Finding, rankOf } from "./findings.ts";
import PROMPT from "./prompt.md?raw";
import { type Scanned, scan } from "./scanners.ts";

export interface AuditInput extends JobInput {
  threat_model?: string | undefined;
  patch: boolean;
  checks_only: boolean;
  fail_on?: Severity | undefined;
}

const PATCHING =
  "Also mend what you find, in this worktree, and mark those findings `fixed`. A fix to code needs a test that fails without it. The gates must pass with the existing tests as they are. Don't commit.";

const words = z.string().trim().min(1).max(5000);
const output = z.object({
  summary: words,
  findings: z
    .array(
      z.object({
        file: words,
        function: words.optional().describe("Leave out only where the place is in no function"),
        line: z.int().positive(),
        severity: z.enum(SEVERITIES),
        rule: words.describe("Such as CWE-78"),
        title: words,
        reason: words.describe("How an attacker reaches it, and what they gain"),
        fix: words,
        fixed: z.boolean().default(false),
      }),
    )
    .max(500),
});

const describeScans = ({ scans }: Scanned): string =>
  listed(
    "Scanners",
    scans.map(({ tool, status, reason, fix }) =>
      status === "ran" ? `${tool}: ran` : `${tool}: NOT RUN. ${reason}\nFix: ${fix}`,
    ),
  );

async function threatModel({ input: { threat_model: given }, project, baseTree }: Job<AuditInput>): Promise<string> {
  const text = given && (await project.text(baseTree, posix.normalize(given)));
  if (text === undefined && given && /^\S+\.\w+$/.test(given))
    throw new InputError(`threat_model: the commit has no file ${oneLine(given, 200)}. Commit it, or send its text.`);
  return text ?? given ?? "";
}

export async function run(job: Job<AuditInput>): Promise<SkillResult> {
  const { project, input, baseTree } = job;
  if (input.patch && input.checks_only) throw new InputError("patch needs a model, so it can't go with checks_only.");
  if (input.patch) project.demandTests();
  const threats = await threatModel(job);
  const scanned = await job.once("scan", () => scan(job, baseTree));
  if (input.checks_only) return report(job, scanned, "");
  const result = await runSpecialist(job, {
    role: "security",
    title: "Mend security findings",
    prompt: paragraphs(PROMPT.trim(), input.patch && PATCHING),
    toolset: input.patch ? "coder" : "reader",
    output,
    async brief() {
      const found = listed("What they found", scanned.findings.map(describeFinding));
      return paragraphs(
        await job.request("Audit the project."),
        threats && `<threat-model>\n${threats}\n</threat-model>`,
        describeScans(scanned),
        found,
      );
    },
    check: (work) => check(job, work, scanned),
  });
  if (!result.data || "findings" in result.data) return result;
  // The review came to nothing, but what the scanners found still stands.
  const scanners = await report(job, scanned, "");
  return { ...result, text: paragraphs(result.text, scanners.text), data: { ...scanners.data, ...result.data } };
}

async function check(
  job: Job<AuditInput>,
  { output: claim, tree }: Work<z.infer<typeof output>>,
  scanned: Scanned,
): Promise<Judgement> {
  const { project, baseTree } = job;
  const reviewed = claim.findings.map(
    (finding): Finding => ({ ...finding, file: posix.normalize(finding.file), source: "review" }),
  );
  const files = await project.changed(baseTree, tree);
  const changed = files.filter((file) => !isScaffolding(file)).map(({ path }) => project.local(path));
  const problems = [
    ...(await missingPlaces(project, baseTree, reviewed)),
    ...reviewed
      .filter(({ fixed, file }) => fixed && !changed.includes(file))
      .map(
        ({ title, file }) => `"${title}" is marked fixed, but no code changed in ${file}. Place it where it is mended.`,
      ),
  ];
  if (problems.length > 0) return { problem: listed("Some findings don't hold", problems) };
  if (tree === baseTree)
    return report(job, { ...scanned, findings: [...reviewed, ...scanned.findings] }, claim.summary);

  const evasions = evasionsIn(project, files);
  if (evasions) return { problem: evasions };
  const verdict = await project.verifyStrictly(baseTree, tree);
  if (!verdict.ok) return { problem: verdict.reason };
  const { redToGreen } = verdict.findings;
  if (changed.some(isProductSource) && redToGreen.length === 0)
    return { problem: "No test fails without your fix, so nothing shows that it works. Add one that the gates run." };
  const after = await scan(job, tree);
  const isAmong = (others: readonly Finding[], { rule, file }: Finding): boolean =>
    others.some((other) => other.rule === rule && other.file === file);
  const isGone = (finding: Finding): boolean =>
    after.scans.some(({ tool, status }) => tool === finding.source && status === "ran") &&
    !isAmong(after.findings, finding);
  const findings = [
    ...reviewed,
    ...scanned.findings.map((finding) => ({ ...finding, fixed: isGone(finding) })),
    ...after.findings.filter((finding) => !isAmong(scanned.findings, finding)),
  ];
  return report(
    job,
    { ...scanned, findings },
    paragraphs(
      claim.summary,
      describeGates(verdict.findings),
      listed("Red without the patch, green with it", redToGreen),
    ),
  );
}

async function report(job: Job<AuditInput>, scanned: Scanned, summary: string): Promise<SkillResult> {
  const { scans } = scanned;
  const { fail_on: threshold } = job.input;
  const findings = scanned.findings.toSorted((a, b) => rankOf(b.severity) - rankOf(a.severity));
  const sarif = asSarif(findings, scans, job.repository.prefix);
  await job.attach("sarif", JSON.stringify(sarif), "application/sarif+json");
  const notRun = scans.filter(({ status }) => status !== "ran").map(({ tool }) => tool);
  const grave = threshold
    ? findings.filter(({ severity, fixed }) => !fixed && rankOf(severity) >= rankOf(threshold))
    : [];
  const incomplete = notRun.length > 0 ? `The audit is incomplete: ${notRun.join(" and ")} did not run.` : "";
  const failure =
    threshold && (grave.length > 0 ? `Open findings of severity ${threshold} or above: ${grave.length}.` : incomplete);
  return {
    text: paragraphs(
      incomplete,
      summary,
      listed("Findings", findings.map(describeFinding), 200) || (incomplete ? "" : "Nothing was found."),
      describeScans(scanned),
    ),
    data: { completeness: incomplete ? "partial" : "complete", findings, scanners: scans, sarif },
    ...(failure && { failure }),
  };
}
