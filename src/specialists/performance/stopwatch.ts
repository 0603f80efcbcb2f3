import { excerpt } from "../../verify/excerpt.ts";
import { copyCompiledCrates } from "../../workspace/compiled-crates.ts";
import type { Job } from "../job.ts";
import type { Lab, LabRun, NotRun, Reading } from "../lab.ts";
import type { Hotspot, Timings, Toolchain } from "../toolchains/toolchain.ts";
import { ROUNDS } from "./comparison.ts";

export type Goal = "run-time" | "compile-time";

/** Profiles and times one toolchain's code, towards one goal. */
export class Stopwatch {
  constructor(
    private readonly job: Job,
    private readonly toolchain: Toolchain,
    private readonly goal: Goal,
  ) {}

  async profile(lab: Lab, target: string): Promise<Reading<Hotspot[]>> {
    const { profile, buildProfile = profile, profiling } = this.toolchain;
    if (this.goal === "run-time" && !target.trim())
      return { status: "not run", tool: profile.name, reason: "It was given no target.", fix: `give it ${profiling}` };
    return lab.read(this.goal === "run-time" ? profile : buildProfile, { env: { TARGET: target } });
  }

  /** Each tree has a checkout of its own, so that nothing is rebuilt between rounds. */
  async labFor(side: number, tree: string): Promise<Lab> {
    const { project, repository, base, task } = this.job;
    const commit = await repository.commit(tree, base, "Time");
    return project.labIn(await repository.cleanWorktree(`timing-${side}`, commit, { signal: task.signal }));
  }

  /**
   * Times each lab once a round, in an order that turns about, so that a drifting machine favours none. `limit` is for
   * one run of a benchmark that is already built.
   */
  async interleave(
    labs: readonly Lab[],
    target: string,
    limit?: LabRun["limit"],
  ): Promise<Timings[][] | (NotRun & { side: number })> {
    const { benchmarkBuild } = this.toolchain;
    if (benchmarkBuild && this.goal === "run-time") {
      await this.job.task.progress("performance: building the benchmark");
      // The first round reports a build that fails.
      for (const lab of labs) {
        await copyCompiledCrates((labs[0] ?? lab).checkout, lab.checkout, "release", this.job.task.signal);
        await lab.shell(benchmarkBuild, { env: { TARGET: target } });
      }
    }
    const sides = labs.map((lab, side) => ({ lab, side, rounds: [] as Timings[] }));
    for (let round = 1; round <= ROUNDS; round++) {
      await this.job.task.progress(`performance: timing, round ${round} of ${ROUNDS}`, {
        done: round - 1,
        total: ROUNDS,
      });
      for (const { lab, side, rounds } of round % 2 ? sides : sides.toReversed()) {
        const reading = await this.#time(lab, { env: { TARGET: target }, limit });
        if (reading.status !== "ran") return { ...reading, side };
        rounds.push(reading.value);
      }
    }
    return sides.map(({ rounds }) => rounds);
  }

  async #time(lab: Lab, how: LabRun): Promise<Reading<Timings>> {
    const { benchmark, cleanBuild = "" } = this.toolchain;
    if (this.goal === "run-time") return lab.read(benchmark, how);
    const { exitCode, output, durationMs } = await lab.shell(cleanBuild);
    if (exitCode !== 0) return { status: "not run", tool: "The build", reason: excerpt(output), fix: "mend the build" };
    return { status: "ran", tool: "The build", value: { "clean build": durationMs * 1e6 } };
  }
}
