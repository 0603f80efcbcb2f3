import { listed } from "../../base/prose.ts";
import { lacking } from "../../verify/test-reports.ts";
import type { Project } from "../project.ts";

/** Tests of code that is not written yet must be new files, and must fail. */
export async function problemWithTestsAhead(project: Project, base: string, tree: string): Promise<string | undefined> {
  const files = await project.changed(base, tree);
  const wrong = files
    .filter(({ kind, status }) => kind !== "test" || status !== "added")
    .map(({ path }) => project.local(path));
  if (files.length === 0) return "You added no test.";
  if (wrong.length > 0) return listed("Only new test files may be added. Undo your changes to", wrong);
  const [before, after] = [await project.verifier.survey(base), await project.verifier.survey(tree)];
  const turnedRed = after.some(({ gate, result }, index) => {
    const old = before[index]?.result;
    if (!old || result.ok || !project.testGates.includes(gate)) return false;
    if (old.ok || old.tests.passed.length === 0) return true;
    // A test that does not compile has no name, but keeps others from running.
    return (
      lacking(result.tests.failed, old.tests.failed).length + lacking(old.tests.passed, result.tests.passed).length > 0
    );
  });
  return turnedRed
    ? undefined
    : "No test fails without the feature, so yours check nothing of it, or the gates don't run them.";
}
