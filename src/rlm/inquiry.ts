import { hash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import PQueue from "p-queue";
import * as z from "zod";
import type { AgentServices, Outcome } from "../agent/role.ts";
import { runAgent } from "../agent/run-agent.ts";
import { budgetFor } from "../agent/task-budget.ts";
import { defineTool, FatalToolError, type Tool, type ToolContext } from "../agent/tool.ts";
import { messageOf } from "../base/errors.ts";
import type { Budget } from "../models/budget.ts";
import type { Journal } from "../store/journals.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { briefing, limitsFor, subRole } from "./briefing.ts";
import type { Intake } from "./input/intake.ts";
import prompt from "./prompt.md?raw";
import type { Answer, JsonSchema, Settled, SubRequest } from "./repl/protocol.ts";
import type { ReplPool } from "./repl/threads.ts";
import { ROOT_ROLE } from "./roles.ts";
import { Session } from "./session.ts";
import { CutShort, SubCalls } from "./sub-calls.ts";
import { merged, type Span, sizeOf } from "./text/spans.ts";

const HELPERS_AT_ONCE = 4;
const LONGEST_CELL = 200_000;
const REMINDER = "You have not answered yet. Call `repl` with `submit(answer, citations)`.";
const CUT_SHORT_ADVICE = "Go on with code alone, or submit what you have and say what is missing.";

export interface Question {
  question: string;
  /** The path of the input's manifest. */
  manifest: string;
  spans?: Span[] | undefined;
  schema?: JsonSchema | undefined;
  /** What the model should know of how the input was gathered. */
  skipped?: Intake["skipped"];
}

/** Where a question stands in the tree of helpers. */
interface Place {
  name: string;
  depth: number;
  signal: AbortSignal;
}

/** What a resumed task needs, besides its conversations. */
type Entry = { cell: string; key: string; by: string } | { read: Span[] } | { cutShort: string };

/** One task's question, with all the helpers and sub-calls that it leads to. They share its budget and its cache. */
export class Inquiry {
  readonly subCalls: SubCalls;
  /** Why some of the work that the model wanted was not done. */
  cutShort: string | undefined;
  readonly #services: AgentServices;
  readonly #task: SkillTask;
  readonly #pool: ReplPool;
  readonly #budget: Budget;
  readonly #journal: Journal<Entry>;
  readonly #earlier: Entry[];
  readonly #helpers = new Map<string, Promise<Answer>>();
  #read: Span[];
  #manifest = "";

  static async start(services: AgentServices, task: SkillTask, pool: ReplPool): Promise<Inquiry> {
    const [model, budget, earlier] = await Promise.all([
      services.models.forRole(subRole(services.settings), task),
      budgetFor(services, task),
      task.journal<Entry>("rlm/cells").read(),
    ]);
    return new Inquiry({
      services,
      task,
      pool,
      budget,
      earlier,
      subCalls: new SubCalls(services, task, model, budget),
    });
  }

  private constructor(parts: {
    services: AgentServices;
    task: SkillTask;
    pool: ReplPool;
    budget: Budget;
    earlier: Entry[];
    subCalls: SubCalls;
  }) {
    this.#services = parts.services;
    this.#task = parts.task;
    this.#pool = parts.pool;
    this.#budget = parts.budget;
    this.#earlier = parts.earlier;
    this.subCalls = parts.subCalls;
    this.#journal = parts.task.journal("rlm/cells");
    this.#read = merged(parts.earlier.flatMap((entry) => ("read" in entry ? entry.read : [])));
    this.cutShort = parts.earlier.find((entry) => "cutShort" in entry)?.cutShort;
  }

  /** How much of the input code went over or a model was shown. */
  get bytesRead(): number {
    return sizeOf(this.#read);
  }

  answer(question: Question): Promise<Outcome<Answer>> {
    this.#manifest = question.manifest;
    return this.#ask(question, { name: "rlm", depth: 0, signal: this.#task.signal });
  }

  async #ask(question: Question, place: Place): Promise<Outcome<Answer>> {
    const { settings, models, redactor } = this.#services;
    const { name, depth, signal } = place;
    const role = depth === 0 ? ROOT_ROLE : subRole(settings);
    const limits = limitsFor(settings, await models.forRole(role, this.#task), this.subCalls.model, depth);
    const cells = this.#earlier.flatMap((entry) => ("cell" in entry && entry.by === name ? [entry] : []));
    const session = new Session({
      pool: this.#pool,
      setup: { manifest: question.manifest, spans: question.spans, schema: question.schema, ...limits },
      limits: settings.rlm,
      signal,
      earlier: cells,
    });
    try {
      const opened = await session.open();
      if (opened.whole) this.#markRead(question, opened.spans);
      // A plain reply is an answer only from a model that has seen everything.
      const needsSubmit = !opened.whole || question.schema !== undefined;
      const outcome = await runAgent<Answer | undefined>(this.#services, {
        task: this.#task,
        role: {
          name: role,
          prompt,
          tools: [this.#replTool(session, question, place)],
          ...(needsSubmit && { reminder: REMINDER }),
        },
        conversation: name,
        // As history, the input stays out of the task's journal.
        history: opened.whole ? [{ role: "user", text: `<input>\n${redactor.scrub(opened.text)}</input>` }] : [],
        prompt: briefing(question, opened, { ...limits, bytesLeft: this.subCalls.bytesLeft }),
        budget: this.#budget,
        signal,
        ...(depth > 0 && { label: "helper" }),
      });
      if (outcome.status !== "done") return outcome;
      if (outcome.output) return { ...outcome, output: outcome.output };
      if (!outcome.text.trim()) return { status: "stuck", text: "", reason: "The model gave an empty reply." };
      return { ...outcome, output: { answer: outcome.text.trim(), citations: [] } };
    } finally {
      session.release();
    }
  }

  #replTool(session: Session, question: Question, place: Place): Tool<{ code: string }> {
    const helpers = new PQueue({ concurrency: HELPERS_AT_ONCE });
    return defineTool({
      name: "repl",
      description: "Run a cell of JavaScript over `context`. Variables persist between cells.",
      input: z.strictObject({ code: z.string().max(LONGEST_CELL) }),
      repeatable: true,
      run: async ({ code }, tool) => {
        const serve = (request: SubRequest, signal: AbortSignal): Promise<Settled> =>
          this.#serve(request, { question, tool, helpers, place: { ...place, signal } });
        const result = await session.run({ cell: code, key: tool.key }, serve).catch((error: unknown) => {
          // A model that is told of a dead REPL tends to make its answer up.
          throw new FatalToolError(`The REPL failed: ${messageOf(error)}`);
        });
        this.subCalls.saving.flush();
        if (!result.broken) this.#save({ cell: code, key: tool.key, by: place.name });
        this.#markRead(question, result.read);
        if (result.submitted) tool.finish(result.submitted);
        return result.submitted ? "Submitted." : result.output || "(no output: use print)";
      },
    });
  }

  async #serve(request: SubRequest, asker: Asker): Promise<Settled> {
    const { signal } = asker.place;
    try {
      if (request.type === "batch") return { value: await this.subCalls.expect(request.calls, request.bytes) };
      if (request.type === "llm")
        return { value: await this.subCalls.complete(request.prompt, request.fresh === true, signal) };
      return { value: await this.#delegate(request, asker) };
    } catch (error) {
      if (!(error instanceof CutShort)) throw error;
      if (!this.cutShort) this.#save({ cutShort: error.message });
      this.cutShort ??= error.message;
      return { failure: { message: `${error.message} ${CUT_SHORT_ADVICE}`, fatal: true } };
    }
  }

  #delegate(request: Extract<SubRequest, { type: "rlm" }>, asker: Asker): Promise<Answer> {
    const { question: parent, place, tool, helpers } = asker;
    const depth = place.depth + 1;
    const name = `rlm/${hash("sha256", JSON.stringify([depth, basename(parent.manifest), request])).slice(0, 16)}`;
    const help = async (): Promise<Answer> => {
      const manifest = request.text === undefined ? parent.manifest : await this.#takeInText(name, request.text);
      const outcome = await this.#ask({ ...request, manifest }, { name, depth, signal: place.signal });
      if (outcome.status === "done") return outcome.output;
      throw new (outcome.status === "budget" ? CutShort : Error)(`A helper gave no answer. ${outcome.reason}`);
    };
    const helping = this.#helpers.get(name) ?? helpers.add(help, { signal: place.signal });
    this.#helpers.set(name, helping);
    return tool.whileWaiting(() => helping).finally(() => this.#helpers.delete(name));
  }

  async #takeInText(name: string, text: string): Promise<string> {
    const folder = join(await this.#task.folder(), name);
    await mkdir(folder, { recursive: true });
    const manifest = {
      pack: join(folder, "text"),
      files: [{ name: "text", size: Buffer.byteLength(text), offset: 0 }],
    };
    const path = `${folder}.json`;
    await Promise.all([writeFile(manifest.pack, text), writeFile(path, JSON.stringify(manifest))]);
    return path;
  }

  #markRead({ manifest }: Question, spans: Span[]): void {
    if (manifest !== this.#manifest) return;
    const before = this.bytesRead;
    this.#read = merged([...this.#read, ...spans]);
    if (this.bytesRead > before) this.#save({ read: spans });
  }

  /** Not awaited, so that it shares a commit with the step that it belongs to. */
  #save(entry: Entry): void {
    this.#journal.append(entry).catch((error) => this.#services.log.warn(`A cell was not saved: ${messageOf(error)}`));
  }
}

interface Asker {
  question: Question;
  place: Place;
  tool: ToolContext;
  helpers: PQueue;
}
