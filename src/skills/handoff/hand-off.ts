import { InputError } from "../../base/errors.ts";
import type { WirePart } from "../../tasks/events.ts";
import { dataIn, stateOf, textIn } from "../../tasks/follow-task.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import type { TaskJson } from "../../tasks/task-json.ts";
import type { Services } from "../services.ts";
import { LocalWork, type Verification } from "./local-work.ts";
import { RemoteTask } from "./remote-task.ts";
import { sendable } from "./sendable.ts";

const HOPS = "codetether.hops";
const MOST_HOPS = 4;

export interface Handoff {
  peer: string;
  text: string;
  skill?: string | undefined;
  input?: Record<string, unknown> | undefined;
  workspace?: string | undefined;
}

/** Has a peer do the task, and treats what comes back as data: only a patch that passes here is kept. */
export async function handOff(services: Services, task: SkillTask, request: Handoff): Promise<SkillResult> {
  const hops = Math.max(0, Number(task.metadata[HOPS]) || 0);
  if (hops >= MOST_HOPS)
    throw new InputError(`This task has been handed on ${hops} times, which looks like a loop between peers.`);
  const work = await LocalWork.open(services, task, request.workspace);
  const remote = await RemoteTask.open(services, task, request.peer);
  const ended = await services.telemetry.observe<TaskJson>(
    { kind: "handoff", name: request.peer, describe: (result) => ({ outcome: stateOf(result).toLowerCase() }) },
    () =>
      remote.see(async () => ({
        parts: await partsFor(services, task, request, work),
        metadata: { [HOPS]: hops + 1, skill: request.skill, unattended: task.metadata.unattended },
      })),
  );

  const result =
    ended.artifacts.find(({ name }) => name === "result")?.parts ?? ended.artifacts.flatMap(({ parts }) => parts);
  const said = textIn(ended.status.message?.parts);
  const data = { ...dataIn(result) };
  const state = stateOf(ended);
  if (state === "REJECTED") throw new InputError(`The peer ${request.peer} rejected the task. ${said}`);
  const patch = patchIn(ended, data);
  const stories: { status?: unknown }[] = Array.isArray(data.stories) ? data.stories : [];
  const claimsProof = stories.some((story) => story?.status === "passed");
  const verification = await check(work, patch, {
    wording: `${request.text}\n${task.text}\n${JSON.stringify(request.input ?? {})}`,
    claimsProof,
    isAhead: request.skill === "write-tests" && request.input?.ahead === true,
    peer: request.peer,
  });

  const refusal =
    verification?.ok === false
      ? `The work of the peer ${request.peer} was not accepted. ${verification.reason}`
      : undefined;
  const overruled = refusal &&
    claimsProof && {
      stories: stories.map((story) =>
        story?.status === "passed" ? { ...story, status: "failed", proof: null, reason: refusal } : story,
      ),
    };
  const verdict = verification?.ok ? verification.summary : refusal;
  const report = textIn(result) || said;
  return {
    // The verdict comes first, because the peer's words may claim a pass, or name a branch that only it has.
    text: verdict ? `${verdict}\n\nThe peer ${request.peer} said, of its own checkout:\n\n${report}` : report,
    data: {
      ...data,
      ...overruled,
      ...(verification && { branch: null, commit: null }),
      ...(verification?.ok && verification.landed),
      handoff: { peer: request.peer, taskId: ended.id, verification },
    },
    failure: state === "COMPLETED" ? refusal : `The task of the peer ${request.peer} ended as ${state}. ${said}`.trim(),
  };
}

async function check(
  work: LocalWork | undefined,
  patch: string | undefined,
  claim: Parameters<LocalWork["accept"]>[1],
): Promise<Verification | undefined> {
  if (!patch)
    return claim.claimsProof ? { ok: false, reason: "It says that stories passed, and sent no patch." } : undefined;
  return work
    ? work.accept(patch, claim)
    : { ok: false, reason: "There is no git workspace here to verify its patch on. Name one with `workspace`." };
}

/** From the result's `diff`, else the artifact named `patch`, else the first that holds a diff. */
function patchIn({ artifacts }: TaskJson, data: Record<string, unknown>): string | undefined {
  if (typeof data.diff === "string") return data.diff;
  const isDiff = ({ mediaType = "", filename = "" }: WirePart): boolean =>
    /^text\/x-(diff|patch)/.test(mediaType) || /\.(diff|patch)$/.test(filename);
  const holder =
    artifacts.find(({ name }) => name === "patch") ??
    (data.stories ? undefined : artifacts.find(({ parts }) => parts.some(isDiff)));
  return holder?.parts.map(({ text, raw = "" }) => text ?? Buffer.from(raw, "base64").toString()).join("");
}

async function partsFor(
  { settings }: Services,
  task: SkillTask,
  { peer, skill, input, text }: Handoff,
  work: LocalWork | undefined,
): Promise<WirePart[]> {
  const workspace = settings.peers[peer]?.workspace;
  const data = { ...input, ...(workspace && { workspace }), ...(skill && { skill }) };
  const references = (await task.references()).flatMap(({ taskId, artifacts }) =>
    artifacts.flatMap(({ name, parts }) => parts.map((part) => ({ filename: `${taskId}-${name}`, ...part }))),
  );
  const own = task.parts.filter((part) => !("text" in part && part.text === text));
  return sendable([
    ...(text ? [{ text }] : []),
    ...(Object.keys(data).length > 0 ? [{ data }] : []),
    ...own,
    ...references,
    ...((await work?.soFar()) ?? []),
  ]);
}
