import { messageOf } from "../../base/errors.ts";

/** A `warning` leaves some things out of reach; a `fault` breaks something that the settings ask for. */
export interface Finding {
  check: string;
  status: "ok" | "warning" | "fault";
  detail: string;
}

/** Thrown by a check that found less than a fault. */
export class Warning extends Error {}

/** What `work` says is well; what it throws is the fault, with `fix` where its message has none. */
export async function check(name: string, work: () => Promise<string> | string, fix = ""): Promise<Finding> {
  try {
    return { check: name, status: "ok", detail: await work() };
  } catch (error) {
    if (error instanceof Warning) return warning(name, error.message);
    const cause = messageOf(error);
    return { check: name, status: "fault", detail: fix ? `${cause.replace(/\.?$/, ".")} ${fix}` : cause };
  }
}

export function warning(name: string, detail: string): Finding {
  return { check: name, status: "warning", detail };
}
