import { oneLine } from "../../agent/clip.ts";
import type { Outcome } from "../../agent/role.ts";
import { counted } from "../../base/counted.ts";
import { describeUsage, type Usage } from "../../models/usage.ts";
import { describeSkipped } from "../../rlm/briefing.ts";
import type { Intake } from "../../rlm/input/intake.ts";
import type { Inquiry } from "../../rlm/inquiry.ts";
import type { Answer } from "../../rlm/repl/protocol.ts";
import type { Citation } from "../../rlm/text/citations.ts";
import { describeSize } from "../../rlm/text/spans.ts";
import type { SkillResult } from "../../tasks/skill.ts";

/** An answer that was cut short says so in its first line, in its data and in the task's state. */
export function present(outcome: Outcome<Answer>, inquiry: Inquiry, intake: Intake, usage: Usage): SkillResult {
  const { answer, citations } = outcome.status === "done" ? outcome.output : { answer: null, citations: [] };
  const reason = outcome.status === "done" ? inquiry.cutShort : outcome.reason;
  const { bytesRead, subCalls } = inquiry;
  const { counts } = subCalls;
  const facts = [
    describeReading(bytesRead, intake),
    describeSkipped(intake.skipped),
    counts.failed > 0 && `${counts.failed} of the sub-calls failed.`,
    `${describeUsage(usage)}.`,
  ];
  const sections = [
    reason && `${outcome.status === "done" ? "INCOMPLETE" : "NO ANSWER"}: ${reason}`,
    outcome.status === "done" && (typeof answer === "string" ? answer : JSON.stringify(answer, null, 2)),
    citations.map(describeCitation).join("\n"),
    facts.filter(Boolean).join(" "),
  ];
  return {
    text: sections.filter(Boolean).join("\n\n"),
    data: {
      answer,
      citations,
      completeness: reason ? "partial" : "complete",
      ...(reason && { reason }),
      input: { ...intake, bytesRead },
      subCalls: counts,
      usage,
    },
    ...(reason && { failure: outcome.status === "done" ? `The answer is incomplete. ${reason}` : reason }),
  };
}

function describeReading(bytesRead: number, { bytes, files }: Intake): string {
  const whole = `${describeSize(bytes)} in ${counted(files, "file")}`;
  if (bytesRead >= bytes) return `Read all ${whole}.`;
  return `Read ${describeSize(bytesRead)} (${Math.floor((bytesRead / bytes) * 100)}%) of ${whole}.`;
}

function describeCitation({ file, line, endLine, text }: Citation): string {
  return `${file}:${line}${endLine > line ? `-${endLine}` : ""}  ${oneLine(text, 160)}`;
}
