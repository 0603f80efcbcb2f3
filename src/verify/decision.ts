import type { Review } from "./review.ts";
import type { Findings } from "./verifier.ts";

export type Proof = "tested" | "reviewed";

/** Why a change passed. */
export interface Evidence extends Pick<Findings, "files" | "gates" | "steps" | "redToGreen"> {
  /** Every existing test or gate setting that changed, and on whose word. */
  changedExpectations: string[];
  /** What the reviewer saw for each criterion. Empty with review off. */
  criteria: { criterion: string; evidence: string }[];
}

export type Decision = { ok: true; proof: Proof; evidence: Evidence } | { ok: false; reason: string };

const NO_PROOF =
  "No test or verification step fails without the change, so nothing shows that it works. " +
  "Add a test that the gates run, and that fails on the old code. " +
  "Work with nothing to test needs a verification step in the PRD, or a reviewer who agrees.";

const bullets = (items: readonly string[]): string => items.map((item) => `- ${item}`).join("\n");

/** Rules on a change whose gates are green. A review can refuse it, or excuse a disputed change or the lack of a test. */
export function decide(findings: Findings, criteria: readonly string[], review?: Review): Decision {
  const { files, gates, steps, redToGreen, allowedChanges, disputedChanges, oldBarOutput } = findings;
  const ties = disputedChanges.map((change, index) => {
    const tie = review?.disputed.find(({ number }) => number === index + 1);
    return { change, criterion: criteria[(tie?.criterion ?? 0) - 1] };
  });
  const untied = ties.filter(({ criterion }) => criterion === undefined).map(({ change }) => change);
  const objections = [
    ...(review?.criteria ?? [])
      .filter(({ met }) => !met)
      .map(({ number, evidence }) => `Not met: ${criteria[number - 1] ?? number}. ${evidence}`),
    ...(review?.defects ?? []),
  ];
  const reasons = [
    untied.length > 0 &&
      `The change lowers the bar in ways that the story does not call for:\n${bullets(untied)}\n${oldBarOutput}`.trim(),
    objections.length > 0 && `The reviewer refused the change:\n${bullets(objections)}`,
    redToGreen.length === 0 && (review?.needs_test ?? true) && NO_PROOF,
  ].filter(Boolean);
  if (reasons.length > 0) return { ok: false, reason: reasons.join("\n\n") };

  const changedExpectations = [
    ...allowedChanges.map((change) => `${change} (the story says so)`),
    ...ties.map(({ change, criterion }) => `${change} (the reviewer ties it to "${criterion}")`),
  ];
  const seen = criteria.flatMap((criterion, index) => {
    const found = review?.criteria.find(({ number }) => number === index + 1);
    return found ? [{ criterion, evidence: found.evidence }] : [];
  });
  const evidence = { files, gates, steps, redToGreen, changedExpectations, criteria: seen };
  return { ok: true, proof: redToGreen.length > 0 ? "tested" : "reviewed", evidence };
}
