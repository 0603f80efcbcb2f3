import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Every process below this one, with the clock ticks that it has used. Linux only. */
export function descendantsOf(pid) {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
      readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").split(" ").filter(Boolean).map(Number),
    );
    return children.flatMap((child) => [{ pid: child, ticks: ticksOf(child) }, ...descendantsOf(child)]);
  } catch {
    return [];
  }
}

function ticksOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

/** Resolves once the servers have used next to no CPU for a second. */
export async function untilSettled() {
  const used = () => descendantsOf(process.pid).reduce((sum, { ticks }) => sum + ticks, 0);
  for (let before = -10; Math.abs(used() - before) > 3; ) {
    before = used();
    await sleep(1000);
  }
}

export function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It ended with its parent.
  }
}
