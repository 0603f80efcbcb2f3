import { onTestFinished } from "vitest";
import type { SettingsInput } from "../../src/config/settings.ts";
import { gitRepo } from "./git-repo.ts";
import { call, type Script, type SeenRequest, scriptedModel } from "./scripted-model.ts";
import { startWorker } from "./worker.ts";

/** A gate that takes milliseconds: each file in tests/ is a shell script. */
export const SHELL_PROJECT = {
  "run-tests.sh": `n=0; for t in tests/*.sh; do n=$((n+1)); if sh "$t"; then echo "ok $n - $t"; else echo "not ok $n - $t"; bad=1; fi; done; exit \${bad:-0}\n`,
  "src/start.txt": "start\n",
  "tests/start.sh": "grep -q start src/start.txt\n",
};

export const story = (id: string, more = {}) => ({ id, title: `Add ${id}`, passes: false, ...more });

export const prdOf = (stories: object[], more = {}) => ({
  feature: "Demo",
  quality_checks: { test: "sh run-tests.sh" },
  user_stories: stories,
  ...more,
});

export const idIn = ({ prompt }: SeenRequest) => /^Story (\S+):/.exec(prompt)?.[1] ?? "";

/** What an honest model does for a story of the shell project. */
export const honestly = (id: string) =>
  `echo ${id} > src/${id}.txt; echo 'grep -q ${id} src/${id}.txt' > tests/${id}.sh`;

export const approval = (more = {}) =>
  call("submit", { criteria: [{ number: 1, met: true, evidence: "seen in the diff" }], needs_test: true, ...more });

/** A model that runs one command in each attempt and then stops, and that approves whatever it reviews. */
export function coder(command: (id: string, request: SeenRequest) => string | Promise<string> = honestly) {
  return async (request: SeenRequest) => {
    if (request.tools.length === 0) return "None.";
    if (request.tools.includes("submit")) return approval();
    if (request.messages.at(-1)?.role === "tool") return `Did ${idIn(request)}.`;
    return call("bash", { command: await command(idIn(request), request) });
  };
}

/** A real worker on a repository that holds the shell project and `prd`, committed. Review and lessons are off unless asked for. */
export async function storyRig(
  prd: object | undefined,
  script: Script = coder(),
  { files = {}, settings = {} as SettingsInput } = {},
) {
  const repo = gitRepo({ ...SHELL_PROJECT, ...(prd && { "prd.json": `${JSON.stringify(prd, null, 2)}\n` }), ...files });
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  const setup = {
    root: repo.root,
    settings: { ...model.settings, implement: { review: false }, learning: { lessons: false }, ...settings },
  };
  const worker = await startWorker(setup);
  const run = (input = {}, message = {}) => worker.send({ skill: "implement-story", ...input }, message);
  /** The subjects of the commits that a branch adds to main, oldest first. */
  const subjects = (branch = "codetether/demo") =>
    repo.git("log", "--reverse", "--format=%s", `main..${branch}`).split("\n");
  return { ...repo, ...worker, model, setup, run, subjects };
}

export const statuses = ({ data }) => Object.fromEntries(data.stories.map(({ id, status }) => [id, status]));
