import { SEVERITIES, type Severity } from "../toolchains/toolchain.ts";

export interface Finding {
  /** A scanner's name, or "review" for the model's own. */
  source: string;
  rule: string;
  severity: Severity;
  title: string;
  file: string;
  line: number;
  function?: string | undefined;
  reason?: string;
  fix: string;
  /** By the patch that comes with the report. */
  fixed: boolean;
}

export interface Scan {
  tool: string;
  status: "ran" | "not run";
  reason?: string;
  fix?: string;
}

const LEVELS = { low: "note", medium: "warning", high: "error", critical: "error" };
/** GitHub's code scanning sorts by this score. */
const SCORES = { low: "2.0", medium: "5.5", high: "8.0", critical: "9.5" };

export const rankOf = (severity: Severity): number => SEVERITIES.indexOf(severity);

export const describeFinding = ({
  severity,
  file,
  line,
  function: name,
  title,
  source,
  rule,
  reason,
  fix,
  fixed,
}: Finding): string =>
  [
    `[${severity}${fixed ? ", fixed" : ""}] ${file}:${line}${name ? ` in ${name}` : ""}: ${title} (${source}, ${rule})`,
    reason,
    `Fix: ${fix}`,
  ]
    .filter(Boolean)
    .join("\n");

/** SARIF 2.1.0. Paths are from the top of the repository, which is `prefix` above the workspace. */
export function asSarif(findings: readonly Finding[], scans: readonly Scan[], prefix: string): object {
  const worst = new Map(
    findings.toSorted((a, b) => rankOf(a.severity) - rankOf(b.severity)).map((finding) => [finding.rule, finding]),
  );
  const rules = [...worst.values()].map(({ rule, title, severity }) => ({
    id: rule,
    shortDescription: { text: title },
    properties: { tags: ["security"], "security-severity": SCORES[severity] },
  }));
  const results = findings.map(({ rule, severity, title, reason, fix, file, line, function: name, source, fixed }) => ({
    ruleId: rule,
    level: LEVELS[severity],
    message: { text: [title, reason, `Fix: ${fix}`].filter(Boolean).join("\n") },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: (prefix + file).split("/").map(encodeURIComponent).join("/") },
          region: { startLine: line },
        },
        ...(name && { logicalLocations: [{ name, kind: "function" }] }),
      },
    ],
    properties: { source, severity, fixed },
  }));
  const notifications = scans
    .filter(({ status }) => status !== "ran")
    .map(({ tool, reason, fix }) => ({
      level: "error",
      message: { text: `${tool} was not run. ${reason}\nFix: ${fix}` },
    }));
  const invocation = { executionSuccessful: notifications.length === 0, toolExecutionNotifications: notifications };
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "codetether", rules } }, invocations: [invocation], results }],
  };
}
