import type { Redactor } from "../base/redactor.ts";
import type { LessonStore } from "../store/lesson-store.ts";
import type { Banks } from "./bank/shelf.ts";
import { digest } from "./pattern.ts";
import { overlap, wordsOf } from "./words.ts";

const MOST_PER_STORY = 3;
const LONGEST_LESSON = 400;
const SAME_LESSON = 0.8;
/** A lesson is no longer shown once the stories that were shown it have failed this many times more than passed. */
const RETIRING_DEFICIT = 3;

/** Advice that one story left for later ones. */
export interface Lesson {
  id: string;
  text: string;
  /** The title of the story that it came from, and how that ended. */
  story: string;
  outcome: "passed" | "failed";
  /** How the stories that were shown it ended. */
  passes: number;
  failures: number;
  createdAt: number;
}

/** One workspace's lessons. */
export class Lessons {
  readonly #store: LessonStore;
  readonly #banks: Banks;
  readonly #redactor: Redactor;

  constructor(store: LessonStore, banks: Banks, redactor: Redactor) {
    this.#store = store;
    this.#banks = banks;
    this.#redactor = redactor;
  }

  /** The newest first. */
  async list(): Promise<Lesson[]> {
    const rows = await this.#store.list(this.#banks);
    return rows.map(({ id, passes, failures, created_at, body }) => ({
      id,
      ...JSON.parse(body),
      passes,
      failures,
      createdAt: created_at,
    }));
  }

  /** False if the workspace has no such lesson of its own. */
  delete(id: string): Promise<boolean> {
    return this.#store.remove(this.#banks[0], id);
  }

  /** Keeps the first three that say something new. */
  async add(texts: readonly string[], from: Pick<Lesson, "story" | "outcome">): Promise<void> {
    const [bank] = this.#banks;
    const known = (await this.list()).map(({ text }) => wordsOf(text));
    const fresh = texts.filter((text) => {
      const words = wordsOf(text);
      return (
        text.length <= LONGEST_LESSON &&
        words.length > 0 &&
        known.every((other) => overlap(words, other) < SAME_LESSON) &&
        known.push(words)
      );
    });
    const rows = fresh.slice(0, MOST_PER_STORY).map((text, index) => ({
      id: digest(bank, text).slice(0, 10),
      bank,
      passes: 0,
      failures: 0,
      // The first is the most useful, and the newest wins a tie.
      created_at: Date.now() - index,
      body: this.#redactor.stringify({ text, ...from }),
    }));
    if (rows.length > 0) await this.#store.add(bank, rows);
  }

  /** The best lesson for this work, and a second if that is nearly as relevant. Rare words count for more. */
  async relevantTo(work: string): Promise<Lesson[]> {
    const lessons = (await this.list()).filter(({ passes, failures }) => failures - passes < RETIRING_DEFICIT);
    const asked = new Set(wordsOf(work));
    const shared = lessons.map(({ text, story }) => wordsOf(`${text} ${story}`).filter((word) => asked.has(word)));
    const spread = new Map<string, number>();
    for (const word of shared.flat()) spread.set(word, (spread.get(word) ?? 0) + 1);
    const [best, next] = lessons
      .map((lesson, index) => {
        const relevance = (shared[index] ?? []).reduce(
          (sum, word) => sum + Math.log(1 + lessons.length / (spread.get(word) ?? 1)),
          0,
        );
        const trust = (lesson.passes + 1) / (lesson.passes + lesson.failures + 2);
        return { lesson, relevance, score: (relevance + 0.1) * trust };
      })
      .sort((a, b) => b.score - a.score);
    if (!best) return [];
    return next && next.relevance > 0 && next.score >= best.score / 2 ? [best.lesson, next.lesson] : [best.lesson];
  }

  /** Credits or demotes the lessons that a story was shown. */
  async credit(ids: readonly string[], passed: boolean): Promise<void> {
    if (ids.length > 0) await this.#store.count(this.#banks, ids, passed ? "passes" : "failures");
  }
}
