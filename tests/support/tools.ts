import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { SettingsInput } from "../../src/config/settings.ts";
import { toolsFor } from "../../src/tools/toolsets.ts";
import { agentRig } from "./agent.ts";
import { gitRepo } from "./git-repo.ts";
import { call, type ScriptedReply } from "./scripted-model.ts";

/** A coder in a worktree of these files. `use` makes one call, and `turn` several; both give what the model was told. */
export async function toolRig(files: Parameters<typeof gitRepo>[0] = {}, settings: SettingsInput = {}) {
  const repo = gitRepo(files);
  let replies: (ScriptedReply | string)[] = [];
  let turns = 0;
  const rig = await agentRig(({ step }) => replies[step], { root: repo.root, settings });
  const repository = await rig.services.workspaces.repository(rig.services.workspace, await rig.task.folder());
  const worktree = await repository.worktree("main", (await repository.head()).commit);

  async function turn(...calls: ScriptedReply[]) {
    replies = [...calls, "Done."];
    const role = { ...rig.role, tools: await toolsFor("coder", rig.services, rig.task) };
    await rig.run({ role, workspace: worktree, conversation: String(++turns) });
    return rig.model.requests.slice(-calls.length).map(({ last }) => last);
  }
  const use = async (name: string, args: object = {}) => (await turn(call(name, args)))[0];
  const file = (path: string) => readFileSync(join(worktree.root, path), "latin1");
  return { ...rig, repo, worktree, turn, use, file };
}
