import { clip } from "../agent/clip.ts";
import { listed, paragraphs } from "../base/prose.ts";
import { describeStep, type Gate } from "../verify/checks.ts";
import { subjectOf } from "./bookkeeping.ts";
import type { Story } from "./prd.ts";

const DETAILS_LIMITS = { characters: 8000, lines: 200 };
const PATCH_LIMITS = { characters: 20_000, lines: 600 };

const section = (title: string, items: readonly string[]): string => listed(title, items, Number.POSITIVE_INFINITY);

/** The story in its author's words, without its criteria. */
export function requestOf(story: Story): string {
  const details = Object.entries(story.details).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const description = story.description === story.title ? "" : story.description;
  return paragraphs(`Story ${subjectOf(story)}`, description, clip(details.join("\n"), DETAILS_LIMITS));
}

/** What a review maps to evidence. A story that lists no criteria is its own. */
export const criteriaOf = (story: Story): string[] =>
  story.criteria.length > 0 ? story.criteria : [story.description || story.title];

export interface Briefing {
  story: Story;
  background: string;
  gates: readonly Gate[];
  /** The files that the worker writes itself. */
  bookkeeping: readonly string[];
  memory: { commits: string[]; progress: string };
  /** Lessons and test patterns. */
  learned: string;
  /** Whether a change with nothing to test can pass. */
  review: boolean;
  /** Work on this story that conflicted with another's. */
  conflicted: string | undefined;
}

export function storyPrompt({
  story,
  background,
  gates,
  bookkeeping,
  memory,
  learned,
  review,
  conflicted,
}: Briefing): string {
  return paragraphs(
    requestOf(story),
    section("Acceptance criteria", story.criteria),
    section(
      "Gates",
      gates.map(({ command }) => `\`${command}\``),
    ),
    section("Verification steps", story.steps.map(describeStep)),
    section("Existing tests and settings that it may alter", story.mayChange),
    review ? "A reviewer then checks each criterion. Work with no behaviour to test, such as docs, needs no test." : "",
    `The worker writes ${bookkeeping.join(" and ")}; edits of yours there are dropped.`,
    background &&
      `The PRD that it belongs to, whose other stories are not yours to do:\n${clip(background, DETAILS_LIMITS)}`,
    section("The latest commits", memory.commits),
    memory.progress && `Notes from earlier stories:\n<notes>\n${memory.progress}\n</notes>`,
    learned,
    conflicted &&
      `An earlier version of this work conflicts with a story that has landed since. It is not applied. Redo it on the code as it is now:\n<diff>\n${clip(conflicted, PATCH_LIMITS)}\n</diff>`,
  );
}

export function retryPrompt(reason: string, attempt: number, most: number, moved: boolean): string {
  return paragraphs(
    "The story has not passed.",
    reason,
    moved ? "Other stories have landed meanwhile. Your files now hold their changes as well as yours." : "",
    `Put it right, then stop. This is attempt ${attempt} of ${most}.`,
  );
}
