import * as z from "zod";
import { type Alert, SEVERITIES, type Severity } from "./toolchain.ts";

const text = z.string();
const parse = <Value>(schema: z.ZodType<Value>, report: string): Value => schema.parse(JSON.parse(report));
const severityOf = (word: string): Severity =>
  SEVERITIES.find((known) => known === word.toLowerCase()) ?? (word === "info" ? "low" : "medium");

/** Only npm's database grades its advisories. */
const UNGRADED: Severity = "high";

const upgrade = (name: string, versions: readonly string[]): string =>
  versions.length > 0 ? `Upgrade ${name} to ${versions.join(" or ")}.` : `No fixed version is known: replace ${name}.`;

export function cargoAudit(report: string): Alert[] {
  const entry = z.object({
    advisory: z.object({ id: text, title: text }).nullable(),
    versions: z.object({ patched: z.array(text) }).nullable(),
    package: z.object({ name: text, version: text }),
  });
  const found = parse(
    z.object({
      database: z.object({ "advisory-count": z.int() }),
      vulnerabilities: z.object({ list: z.array(entry) }),
      warnings: z.record(text, z.array(entry)),
    }),
    report,
  );
  if (found.database["advisory-count"] === 0) throw new Error("Its database holds no advisories.");
  const kinds = Object.entries({ vulnerable: found.vulnerabilities.list, ...found.warnings });
  return kinds.flatMap(([kind, entries]) =>
    entries.map(({ advisory, versions, package: { name, version } }) => ({
      rule: advisory?.id ?? kind,
      severity: kind === "vulnerable" ? UNGRADED : "low",
      title: `${name} ${version}: ${advisory?.title ?? kind}`,
      fix: upgrade(name, versions?.patched ?? []),
      dependency: name,
    })),
  );
}

export function npmAudit(report: string): Alert[] {
  const advisory = z.object({ name: text, title: text, url: text, severity: text, range: text });
  const vulnerabilities = z.record(text, z.object({ via: z.array(z.union([text, advisory])) }));
  return Object.values(parse(z.object({ vulnerabilities }), report).vulnerabilities)
    .flatMap(({ via }) => via.filter((cause) => typeof cause !== "string"))
    .map(({ name, title, url, severity, range }) => ({
      rule: url.split("/").at(-1) ?? url,
      severity: severityOf(severity),
      title: `${name}: ${title}`,
      fix: `Move ${name} to a version outside ${range}.`,
      dependency: name,
    }));
}

export function pipAudit(report: string): Alert[] {
  const vulns = z.array(z.object({ id: text, fix_versions: z.array(text), description: text.default("") })).default([]);
  const dependencies = z.array(z.object({ name: text, version: text.default(""), vulns }));
  return parse(z.object({ dependencies }), report).dependencies.flatMap(({ name, version, vulns }) =>
    vulns.map(({ id, fix_versions, description }) => ({
      rule: id,
      severity: UNGRADED,
      title: `${name} ${version}: ${description.slice(0, 200)}`,
      fix: upgrade(name, fix_versions),
      dependency: name,
    })),
  );
}

export function govulncheck(report: string): Alert[] {
  const frame = z.object({ module: text, function: text.optional() });
  const message = z.object({
    config: z.object({ db_last_modified: text.optional() }).optional(),
    osv: z.object({ id: text, summary: text.default("") }).optional(),
    finding: z.object({ osv: text, fixed_version: text.optional(), trace: z.tuple([frame], frame) }).optional(),
  });
  const messages = parse(z.array(message), `[${report.replaceAll("\n}\n{", "\n},{")}]`);
  // Given an empty folder, it finds nothing and succeeds.
  if (!messages[0]?.config?.db_last_modified?.startsWith("2")) throw new Error("Its database holds no advisories.");
  const summaries = new Map(messages.map(({ osv }) => [osv?.id, osv?.summary]));
  const alerts = new Map<string, Alert>();
  for (const {
    osv,
    fixed_version,
    trace: [{ module, function: called }],
  } of messages.flatMap(({ finding }) => finding ?? [])) {
    if (alerts.has(osv) && !called) continue;
    const title = `${module}: ${summaries.get(osv)} (${called ? `${called} is called` : "not called"})`;
    const fix = upgrade(module, fixed_version ? [fixed_version] : []);
    alerts.set(osv, { rule: osv, severity: called ? UNGRADED : "low", title, fix, dependency: module });
  }
  return [...alerts.values()];
}

const lint = (rule: string, title: string, file: string, line: number, fix?: string | null): Alert => ({
  rule,
  severity: "medium",
  title,
  fix: fix ?? `See the rule ${rule}.`,
  place: { file, line },
});

export function clippy(report: string, counts: (rule: string) => boolean): Alert[] {
  if (!report.includes('"reason":"build-finished","success":true')) throw new Error("The project does not compile.");
  const message = z.object({
    message: text,
    code: z.object({ code: text }).nullable(),
    spans: z.array(z.object({ file_name: text, line_start: z.int() })),
    children: z.array(z.object({ message: text, level: text })),
  });
  const lines = report.split("\n").filter((line) => line.startsWith('{"reason":"compiler-message"'));
  return lines.flatMap((line) => {
    const {
      message: title,
      code,
      spans: [span],
      children,
    } = parse(z.object({ message }), line).message;
    const help = children.find(({ level }) => level === "help")?.message;
    return span && code && counts(code.code) ? lint(code.code, title, span.file_name, span.line_start, help) : [];
  });
}

export function oxlint(report: string): Alert[] {
  const labels = z.array(z.object({ span: z.object({ line: z.int() }) }));
  const diagnostics = z.array(
    z.object({ message: text, code: text.optional(), help: text.optional(), filename: text, labels }),
  );
  return parse(z.object({ diagnostics }), report).diagnostics.map(({ code, message, filename, labels, help }) =>
    code
      ? lint(code, message, filename, labels[0]?.span.line ?? 1, help)
      : lint("not-scanned", `The file could not be parsed: ${message}`, filename, 1, "Mend its syntax."),
  );
}

export function ruff(report: string): Alert[] {
  const found = z.array(
    z.object({ code: text.nullable(), message: text, filename: text, location: z.object({ row: z.int() }) }),
  );
  return parse(found, report).map(({ code, message, filename, location }) =>
    lint(code ?? "not-scanned", message, filename, location.row),
  );
}

export function golangciLint(report: string): Alert[] {
  const issue = z.object({
    FromLinter: text,
    Text: text,
    Severity: text,
    Pos: z.object({ Filename: text, Line: z.int() }),
  });
  const issues = parse(z.object({ Issues: z.array(issue).nullable() }), report).Issues ?? [];
  if (issues.some(({ FromLinter }) => FromLinter === "typecheck")) throw new Error("The project does not compile.");
  return issues.map(({ Text, Severity, Pos }) => ({
    ...lint(Text.split(":", 1)[0] ?? "gosec", Text, Pos.Filename, Pos.Line),
    severity: severityOf(Severity),
  }));
}
