import { listed } from "../../base/prose.ts";
import { excerpt } from "../../verify/excerpt.ts";
import { lacking } from "../../verify/test-reports.ts";
import type { Job } from "../job.ts";
import { describeNotRun, type NotRun } from "../lab.ts";

type Build = { status: "ran"; tool: string } | NotRun;

/** Without their line numbers, which any edit moves, and without the line that counts them. */
const warningsIn = (output: string): string[] =>
  output
    .split("\n")
    .filter((line) => /\bwarning\b/i.test(line) && !/\d+ warnings?\b/.test(line))
    .map((line) => line.replace(/:\d+/g, "").trim());

/** Runs each toolchain's docs build. A string says why one failed, or what it newly warns of. */
export async function buildDocs({ project, baseTree, task }: Job, tree: string): Promise<Build[] | string> {
  const builds: Build[] = [];
  for (const program of project.toolchains.flatMap(({ docsBuild }) => docsBuild(project.facts) ?? [])) {
    const missing = await project.inLab(tree, (lab) => lab.missing(program));
    builds.push(missing ?? { status: "ran", tool: program.name });
    if (missing) continue;
    await task.progress(`documenter: running ${program.name}`);
    const { exitCode, output } = await project.inLab(tree, (lab) => lab.shell(program.command));
    if (exitCode !== 0) return `The docs don't build.\n${excerpt(output)}`;
    if (warningsIn(output).length === 0) continue;
    const before = await project.inLab(baseTree, (lab) => lab.shell(program.command));
    const added = lacking(warningsIn(output), warningsIn(before.output));
    if (added.length > 0) return listed(`${program.name} gives new warnings`, added, 20);
  }
  return builds;
}

export const describeBuild = (build: Build): string =>
  build.status === "ran" ? `The docs build with ${build.tool}, with no new warning.` : describeNotRun(build);
