import { hash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { defineTool, type ToolContext } from "../agent/tool.ts";
import type { CommandResult, RunOptions } from "../sandbox/sandbox.ts";
import { Worktree } from "../workspace/worktree.ts";
import { Jobs } from "./jobs.ts";
import { accessOf, workspaceOf } from "./workspace-files.ts";

const DEFAULT_SECONDS = 120;
const MOST_SECONDS = 1800;
const JOB_SECONDS = 24 * 3600;

const NETWORK_FAILURE =
  /\bENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED|not resolve|name resolution|Name or service not known|Network is unreachable|No matching distribution|GOPROXY=off|--offline|offline mode|module lookup disabled|reading file:\/\/|dial tcp|fetch failed|Failed to connect|Couldn't connect to server/i;
const NETWORK_HINT =
  "[Commands have no network. If you can't do without it, call request_network, which asks the caller.]";

async function runCommand(
  context: ToolContext,
  command: string,
  { network, ...options }: Omit<RunOptions, "cwd" | "access"> & { network?: true },
): Promise<CommandResult> {
  const workspace = workspaceOf(context);
  const how = { signal: context.signal, ...options };
  if (network && workspace instanceof Worktree) return workspace.run(command, { ...how, network });
  return context.services.sandbox.run(command, { ...how, cwd: workspace.root, access: await accessOf(context) });
}

function describe({ output, exitCode, timedOut }: CommandResult, notes: string[] = []): string {
  const ending = timedOut
    ? "[Timed out, and killed. Raise timeout_seconds, or run it in the background.]"
    : exitCode !== 0 && `[exit code ${exitCode}]`;
  return [stripVTControlCharacters(output).trimEnd(), ending, ...notes].filter(Boolean).join("\n");
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a command in the workspace's root, sandboxed, with no stdin. Only files in the workspace and $TMPDIR last between calls. Each call has its own loopback, so start a server and its client in one command.",
  input: z.strictObject({
    command: z.string().min(1),
    timeout_seconds: z.number().positive().max(MOST_SECONDS).optional().describe(`Default ${DEFAULT_SECONDS}`),
    background: z.boolean().optional().describe("Start it as a job, and return at once"),
  }),
  async run({ command, timeout_seconds, background }, context) {
    const seconds = timeout_seconds ?? (background ? JOB_SECONDS : DEFAULT_SECONDS);
    const timeoutMs = Math.max(1, Math.min(seconds * 1000, context.budget.msLeft));
    if (background) {
      const id = context
        .state(Jobs)
        .start((job) => runCommand(context, command, { ...job, timeoutMs, maxOutputBytes: 1024 }));
      return `Started job ${id}. It is killed when you finish.`;
    }
    const result = await runCommand(context, command, { timeoutMs });
    const offline = !workspaceOf(context).settings.network && NETWORK_FAILURE.test(result.output.slice(-20_000));
    return describe(result, offline && result.exitCode !== 0 ? [NETWORK_HINT] : []);
  },
});

export const jobOutput = defineTool({
  name: "job_output",
  description: "A background job's output since you last looked.",
  input: z.strictObject({
    id: z.int(),
    wait_seconds: z.number().min(0).max(MOST_SECONDS).optional().describe("Wait this long for it to end"),
  }),
  polls: true,
  run: ({ id, wait_seconds = 0 }, context) =>
    context.state(Jobs).look(id, Math.min(wait_seconds * 1000, context.budget.msLeft), context.signal),
});

export const jobKill = defineTool({
  name: "job_kill",
  description: "Kill a background job.",
  input: z.strictObject({ id: z.int() }),
  run: ({ id }, context) => context.state(Jobs).kill(id, context.signal),
});

/** Anything but a plain yes is a no: "yes, but not that package" must not run the command as it stands. */
const APPROVAL = /^\s*(y|yes|ok|okay|approve|approved|allow|go ahead)[\s.!]*$/i;

export const requestNetwork = defineTool({
  name: "request_network",
  description:
    "Pause and ask the caller to allow network access once. To add a dependency, edit the manifest and leave out command: the project's own install then runs.",
  input: z.strictObject({ reason: z.string().min(1).max(1000), command: z.string().min(1).max(4000).optional() }),
  repeatable: true,
  async run({ reason, command }, context) {
    const worktree = workspaceOf(context);
    if (!(worktree instanceof Worktree)) throw new Error("Commands can have network only in a worktree.");
    const planned = command ?? (await worktree.installCommand());
    if (!planned) throw new Error("This project has no install step that the worker knows. Give a command.");
    if (/[^\P{C}\n\t]/u.test(planned)) throw new Error("The command holds invisible characters. Write it plainly.");
    // A job could change what is about to run, after the caller has seen it.
    await context.state(Jobs).close();

    if (!worktree.settings.network) {
      // After a restart a reply is matched to its question by the text, so no two may be alike.
      const number = hash("sha256", `${worktree.root}/${context.key}`).slice(0, 6);
      const question = `Request ${number}: may this run in the sandbox with network access?\n\n${planned}\n\nThe model's reason: ${JSON.stringify(reason)}\n\nReply "yes" to allow it once. Anything else refuses.`;
      const reply = await context.ask(question, { approval: "network", command: planned, reason });
      const approved = reply.parts.some(
        (part) => "data" in part && (part.data as { approve?: unknown })?.approve === true,
      );
      if (!approved && !APPROVAL.test(reply.text))
        return `The caller refused, and nothing ran. They said: ${reply.text}`;
    }
    const timeoutMs = Math.max(1, Math.min(MOST_SECONDS * 1000, context.budget.msLeft));
    const result = await (command
      ? runCommand(context, command, { timeoutMs, network: true })
      : worktree.install(context.signal));
    return describe(result, [`[Ran with network: ${planned}]`]);
  },
});
