import { runCli } from "./worker.ts";

/** Runs the built command. `said` gives the findings of one check, each as "status: detail". */
export async function doctor(args, given = {}) {
  const { stdout, code } = await runCli(["doctor", "--json", ...args], given);
  const { findings } = JSON.parse(stdout);
  const said = (name) =>
    findings.flatMap(({ check, status, detail }) => (check === name ? `${status}: ${detail}` : [])).join("\n");
  return { code, stdout, said };
}
