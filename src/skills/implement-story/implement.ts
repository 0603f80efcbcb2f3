import { hash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename, isAbsolute, relative, resolve } from "node:path";
import { containedPath, isWithin } from "../../base/contained-path.ts";
import { InputError } from "../../base/errors.ts";
import { MAX_PRD_BYTES } from "../../stories/prd-text.ts";
import { planRun, type RunRequest } from "../../stories/run-plan.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import type { Services } from "../services.ts";
import { presentPlan } from "./present-plan.ts";
import { presentRun } from "./present-run.ts";
import type { ImplementInput } from "./skill.ts";

type Task = SkillTask<ImplementInput>;
type Source = Pick<RunRequest, "text" | "name" | "path" | "fallbackName">;

export async function implement(services: Services, task: Task): Promise<SkillResult> {
  const workspace = await services.workspaces.forTask(task);
  // Called from another task's worktree, it still needs checkouts that are its alone.
  const original = workspace.repository?.options.workspace ?? workspace;
  const repository = await services.workspaces.repository(original, await task.folder());
  const requests = task.journal<RunRequest>("request");
  const [earlier] = await requests.read();
  const request = earlier ?? (await requestOf(services, task, workspace, repository));
  if (task.input.check) return presentPlan(await planRun(repository, request), services.settings);

  if (!earlier) await requests.append(request);
  const { runPrd } = await import("../../stories/prd-run.ts");
  return presentRun(await runPrd(services, task, repository, request));
}

async function requestOf(
  services: Services,
  task: Task,
  workspace: Workspace,
  repository: Repository,
): Promise<RunRequest> {
  const source = await sourceOf(services, task, workspace, repository);
  const { commit: head } = await repository.head();
  const request = { ...source, only: task.input.stories?.map(String), head };
  if (!workspace.repository) return request;

  // A model that wrote the PRD chose its gates, so what passes them must not count as done in a run of the user's.
  const [committed] = source.path ? await repository.read([`${head}:${source.path}`]) : [];
  if (committed === source.text) return request;
  return { ...request, branch: `codetether/delegated-${hash("sha256", source.text).slice(0, 10)}` };
}

async function sourceOf(services: Services, task: Task, workspace: Workspace, repository: Repository): Promise<Source> {
  const { prd, story = prd ? undefined : task.text.trim() || undefined } = task.input;
  if (story !== undefined) {
    const fields = typeof story === "string" ? { title: story.split("\n", 1)[0], description: story } : story;
    return inline("story", [fields], String(fields.title ?? "story"));
  }
  if (typeof prd === "object") return inline("prd", prd, "prd");

  const given = prd ?? "prd.json";
  const isOperators = task.caller.local && isAbsolute(given);
  const file = await (isOperators ? containedPath("/", given) : services.workspaces.locate(workspace, given));
  const top = resolve(workspace.root, relative(repository.prefix || ".", "."));
  const name = isWithin(workspace.root, file) ? relative(workspace.root, file) : given;
  const inside = isWithin(top, file) && !relative(top, file).startsWith(".git/") ? relative(top, file) : undefined;
  const path = inside && !(await repository.ignores(inside)) ? inside : undefined;
  return { text: await readPrdFile(file, name), name, path, fallbackName: basename(file).replace(/\.\w+$/, "") };
}

/** The same request gets the same branch, so sending it again repeats nothing. */
function inline(name: string, value: object, title: string): Source {
  const text = JSON.stringify(value, null, 2);
  return { text, name, path: undefined, fallbackName: `${title.slice(0, 40)} ${hash("sha256", text).slice(0, 6)}` };
}

async function readPrdFile(file: string, name: string): Promise<string> {
  const info = await stat(file).catch(() => undefined);
  if (!info?.isFile()) throw new InputError(`prd: there is no file ${name}. "codetether ralph init" writes one.`);
  if (info.size > MAX_PRD_BYTES) throw new InputError(`${name} is over 8 MB. Split it into smaller PRDs.`);
  const bytes = await readFile(file);
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new InputError(`${name} is not UTF-8. Save it as UTF-8.`);
  }
}
