import { excerpt } from "../../verify/excerpt.ts";
import type { Job } from "../job.ts";
import type { Lab, NotRun, Reading } from "../lab.ts";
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

  profile(lab: Lab, target: string): Promise<Reading<Hotspot[]>> {
    const { profile, buildProfile = profile } = this.toolchain;
    return lab.read(this.goal === "run-time" ? profile : buildProfile, { env: { TARGET: target } });
  }

  /** Each tree has a checkout of its own, so that nothing is rebuilt between rounds. */
  async labFor(side: number, tree: string): Promise<Lab> {
    const { project, repository, base, task } = this.job;
    const commit = await repository.commit(tree, base, "Time");
    return project.labIn(await repository.cleanWorktree(`timing-${side}`, commit, { signal: task.signal }));
  }

  /** Times each lab once a round, in an order that turns about, so that a drifting machine favours none. */
  async interleave(labs: readonly Lab[], target: string): Promise<Timings[][] | (NotRun & { side: number })> {
    const sides = labs.map((lab, side) => ({ lab, side, rounds: [] as Timings[] }));
    for (let round = 1; round <= ROUNDS; round++) {
      await this.job.task.progress(`performance: timing, round ${round} of ${ROUNDS}`, {
        done: round - 1,
        total: ROUNDS,
      });
      for (const { lab, side, rounds } of round % 2 ? sides : sides.toReversed()) {
        const reading = await this.#time(lab, target);
        if (reading.status !== "ran") return { ...reading, side };
        rounds.push(reading.value);
      }
    }
    return sides.map(({ rounds }) => rounds);
  }

  async #time(lab: Lab, target: string): Promise<Reading<Timings>> {
    const { benchmark, cleanBuild = "" } = this.toolchain;
    if (this.goal === "run-time") return lab.read(benchmark, { env: { TARGET: target } });
    const { exitCode, output, durationMs } = await lab.shell(cleanBuild);
    if (exitCode !== 0) return { status: "not run", tool: "The build", reason: excerpt(output), fix: "mend the build" };
    return { status: "ran", tool: "The build", value: { "clean build": durationMs * 1e6 } };
  }
}
