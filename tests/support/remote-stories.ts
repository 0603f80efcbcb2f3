import { onTestFinished } from "vitest";
import { gitRepo } from "./git-repo.ts";
import { type Script, scriptedModel } from "./scripted-model.ts";
import { coder, SHELL_PROJECT } from "./stories.ts";

/** The shell project and a PRD in a repository that workers know only by its URL. */
export async function remoteRig(prd: object, script: Script = coder()) {
  const { root, git } = gitRepo({ ...SHELL_PROJECT, "prd.json": JSON.stringify(prd, null, 2) });
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  const settings = { ...model.settings, implement: { review: false }, workspaces: { app: { url: `file://${root}` } } };
  const subjects = async () => git("log", "--reverse", "--format=%s", "main..codetether/demo").split("\n");
  return { git, model, settings, subjects };
}
