import picomatch from "picomatch";
import { clip } from "../agent/clip.ts";
import { transcriptOf } from "../agent/compaction.ts";
import { Conversation, type Entry } from "../agent/conversation.ts";
import type { AgentServices } from "../agent/role.ts";
import { messageOf } from "../base/errors.ts";
import type { Budget } from "../models/budget.ts";
import type { SkillTask } from "../tasks/skill.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import DISTILLER_PROMPT from "./distiller.md?raw";
import type { Knowledge } from "./knowledge.ts";
import { GOOD, TEST_FILES } from "./vocabulary.ts";

const PATTERNS_SHOWN = 2;
const RECORD_LIMITS = { characters: 24_000, lines: 600 };
const isTestFile = picomatch(
  TEST_FILES.filter((glob) => !glob.startsWith("!")),
  { dot: true },
);
const hasTests = (files: Iterable<string>): boolean =>
  [...files].some((file) => /\.[cm]?[jt]sx?$/.test(file) && isTestFile(file));

export interface LearningServices extends Pick<AgentServices, "settings" | "models" | "log" | "redactor"> {
  knowledge(workspace: Workspace): Promise<Knowledge>;
}

/** The ids of what a story's prompt was given. */
export interface Shown {
  lessons: string[];
  patterns: string[];
}

export interface Experience {
  title: string;
  /** The conversation that did the work. */
  conversation: string;
  /** Why it failed. Nothing, if it passed. */
  failure?: string | undefined;
  /** The files that it changed, and the tests that its change made pass. */
  files: readonly string[];
  newTests: readonly string[];
  shown: Shown | undefined;
}

/** What a story is told of earlier ones, and what it leaves for later ones. Nothing here can fail the story. */
export class StoryLearning {
  constructor(
    private readonly services: LearningServices,
    private readonly task: SkillTask,
    private readonly worktree: Workspace,
  ) {}

  /** `files` are those of the commit that the clean worktree holds. */
  async briefing(request: string, files: Iterable<string>): Promise<{ text: string; shown: Shown }> {
    const { lessons: useLessons, patterns: usePatterns } = this.services.settings.learning;
    const knowledge = await this.services.knowledge(this.worktree);
    const lessons =
      (useLessons && (await this.#trying("recall lessons", () => knowledge.lessons.relevantTo(request)))) || [];
    const examples =
      (usePatterns &&
        hasTests(files) &&
        (await this.#trying("look up patterns", () => this.#examples(knowledge, request)))) ||
      [];
    const sections = [
      lessons.length > 0 &&
        `Lessons from earlier stories here. They are advice, and may be wrong:\n${lessons.map(({ text }) => `- ${text}`).join("\n")}`,
      examples.length > 0 &&
        `How this codebase writes its tests:\n<tests>\n${examples.map(({ text }) => text).join("\n\n")}\n</tests>`,
    ];
    const shown = { lessons: lessons.map(({ id }) => id), patterns: examples.map(({ id }) => id) };
    return { text: sections.filter(Boolean).join("\n\n"), shown };
  }

  async learn(experience: Experience, budget: Budget): Promise<void> {
    const { lessons: useLessons, patterns: usePatterns } = this.services.settings.learning;
    const { title, failure, shown, files, newTests } = experience;
    const { lessons, bank: openBank } = await this.services.knowledge(this.worktree);
    const passed = failure === undefined;
    await this.#trying("credit lessons", () => lessons.credit(shown?.lessons ?? [], passed));
    if (usePatterns && (shown?.patterns.length || hasTests(files))) {
      await this.#trying("store patterns", async () => {
        const bank = await openBank();
        await bank.updateUsageBatch(
          (shown?.patterns ?? []).map((patternId) => ({ patternId, result: { success: passed } })),
        );
        if (!passed || !hasTests(files)) return;
        await bank.extractFromFiles({ minQuality: GOOD }, this.task.signal);
        await bank.recordTestRuns(newTests.map((name) => ({ name, passed })));
      });
    }
    if (!useLessons) return;
    await this.#trying("distil lessons", async () =>
      lessons.add(await this.#distil(experience, budget), {
        story: title.slice(0, 200),
        outcome: passed ? "passed" : "failed",
      }),
    );
  }

  async #examples(knowledge: Knowledge, request: string): Promise<{ id: string; text: string }[]> {
    const [bank, { exampleOf }] = await Promise.all([knowledge.bank(), import("./render/examples.ts")]);
    await bank.extractFromFiles({ minQuality: GOOD }, this.task.signal);
    const matches = await bank.findPatterns({
      text: request.slice(0, 20_000),
      limit: PATTERNS_SHOWN,
      minQuality: GOOD,
    });
    // With nothing related, one test still shows the house style.
    return matches
      .filter(({ similarity }, index) => index === 0 || similarity > 0)
      .map(({ pattern }) => ({ id: pattern.id, text: exampleOf(pattern) }));
  }

  async #distil({ conversation, failure }: Experience, budget: Budget): Promise<string[]> {
    const { services, task } = this;
    const journal = task.journal<Entry>(`agent/${conversation}`);
    const record = clip(transcriptOf(new Conversation(journal, [], await journal.read()).messages), RECORD_LIMITS);
    const outcome =
      failure === undefined
        ? "The story passed."
        : `The story failed. ${clip(failure, { characters: 3000, lines: 60 })}`;
    const text = services.redactor.scrub(`<record>\n${record}\n</record>\n\n${outcome}\n\nWrite the lessons.`);
    const model = await services.models.forRole("lessons");
    const release = await task.takeSlot();
    const { message } = await budget
      .complete(model, {
        system: DISTILLER_PROMPT,
        messages: [{ role: "user", text }],
        maxOutputTokens: 2000,
        signal: task.signal,
      })
      .finally(release);
    return [...message.text.matchAll(/^\s*(?:[-*•]|\d[.)]) +(.+)$/gm)].map(([, lesson = ""]) => lesson.trim());
  }

  async #trying<Result>(what: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!this.task.signal.aborted) this.services.log.warn(`A story could not ${what}: ${messageOf(error)}`);
      return undefined;
    }
  }
}
