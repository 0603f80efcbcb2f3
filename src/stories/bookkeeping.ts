import { posix } from "node:path";
import { clip } from "../agent/clip.ts";
import type { Proof } from "../verify/decision.ts";
import type { Repository } from "../workspace/repository.ts";
import { type Prd, readPrd, type Story } from "./prd.ts";

/** A story that a branch already holds. */
export interface Landed {
  commit?: string;
  proof?: Proof;
}

const COMMITS_SEARCHED = 5000;
const COMMITS_REMEMBERED = 15;
const NOTES_LIMITS = { characters: 1500, lines: 30 };
const PATTERNS_LIMITS = { characters: 3000, lines: 60 };
const PROGRESS_CHARACTERS = 5000;
const TRAILERS = /\n\nStory: (.*)\nProof: (tested|reviewed)\nRun: (.*)\s*$/;

export const subjectOf = ({ id, title }: Story): string => `${id}: ${title}`;

/** What the worker itself writes into a story's commit, and reads back from earlier ones. */
export class Bookkeeping {
  /** The PRD, if it is a file of the repository, and the progress file. */
  readonly paths: string[];
  readonly #progressPath: string;

  constructor(
    private readonly repository: Repository,
    private readonly prd: Prd,
    /** From the top of the repository. */
    private readonly prdPath: string | undefined,
    /** Tells this PRD's commits from those of another with the same ids. */
    private readonly runName: string,
  ) {
    this.#progressPath = posix.join(prdPath ? posix.dirname(prdPath) : repository.prefix, "progress.txt");
    this.paths = [...(prdPath ? [prdPath] : []), this.#progressPath];
  }

  /** The stories that are done as of `tip`. A story whose title has changed since is another story. */
  async landed(tip: string, head: string): Promise<Map<string, Landed>> {
    const commits = new Map<string, Landed>();
    for (const { commit, message } of await this.repository.log(tip, COMMITS_SEARCHED)) {
      const [, , proof, run] = TRAILERS.exec(message) ?? [];
      const [subject = ""] = message.split("\n", 1);
      if (run === this.runName && !commits.has(subject)) commits.set(subject, { commit, proof: proof as Proof });
    }
    // On the user's own commit, their copy of the PRD is the later word.
    const marked = this.prdPath && (tip === head ? new Set<string>() : await this.#markedAt(tip, head));
    const isDone = (story: Story): boolean => story.state === "passed" || (marked || commits).has(subjectOf(story));
    return new Map(this.prd.stories.filter(isDone).map((story) => [story.id, commits.get(subjectOf(story)) ?? {}]));
  }

  /** The stories that the PRD on the branch marks, less any that the user has reopened since `head` marked it. */
  async #markedAt(tip: string, head: string): Promise<Set<string> | undefined> {
    const texts = await this.repository.read([tip, head].map((commit) => `${commit}:${this.prdPath}`));
    const [onBranch, onHead] = texts.map((text) => {
      try {
        return readPrd(text ?? "", "").stories.flatMap((story) => (story.state === "passed" ? subjectOf(story) : []));
      } catch {
        // Missing or broken there, so the commits are the only record.
        return undefined;
      }
    });
    const reopened = new Set(onHead);
    return onBranch && new Set(onBranch.filter((subject) => !reopened.has(subject)));
  }

  /** `tree` with the PRD as it stands when these stories have passed. */
  withStatus(tree: string, passed: Iterable<string>): Promise<string> {
    if (!this.prdPath) return Promise.resolve(tree);
    return this.repository.edit(tree, new Map([[this.prdPath, this.prd.marked(new Set(passed))]]));
  }

  /** `tree`, which is a story's work on top of `tip`, with the story's status and its entry in the progress file. */
  async record(tree: string, tip: string, passed: Iterable<string>, story: Story, notes: string): Promise<string> {
    const [before = ""] = await this.repository.read([`${tip}:${this.#progressPath}`]);
    const body = clip(notes.trim(), NOTES_LIMITS)
      .replace(/^#+ /gm, "")
      .replace(/[ \t\r]+$/gm, "");
    const entry = `${before ? (before.endsWith("\n") ? "\n" : "\n\n") : ""}${`## ${subjectOf(story)}\n${body}`.trim()}\n`;
    const edits = new Map([
      [this.#progressPath, before + (before.includes("\r\n") ? entry.replaceAll("\n", "\r\n") : entry)],
    ]);
    if (this.prdPath) edits.set(this.prdPath, this.prd.marked(new Set([...passed, story.id])));
    return this.repository.edit(tree, edits);
  }

  commitMessage(story: Story, notes: string, proof: Proof): string {
    const trailers = `Story: ${story.id}\nProof: ${proof}\nRun: ${this.runName}`;
    return [subjectOf(story), clip(notes.trim(), NOTES_LIMITS), trailers].filter(Boolean).join("\n\n");
  }

  /** What a new story is told of earlier ones. Its size does not grow with the run. */
  async memory(tip: string): Promise<{ commits: string[]; progress: string }> {
    const [log, [text = ""]] = await Promise.all([
      this.repository.log(tip, COMMITS_REMEMBERED),
      this.repository.read([`${tip}:${this.#progressPath}`]),
    ]);
    const sections = text.replaceAll("\r\n", "\n").split(/^(?=## )/m);
    const patterns = sections.find((section) => /^## Codebase Patterns/i.test(section));
    const rest = sections.filter((section) => section !== patterns).join("");
    const tail = rest.slice(-PROGRESS_CHARACTERS);
    const recent = rest === tail ? rest : tail.slice(Math.max(0, tail.search(/^## /m)));
    return {
      commits: log.map(({ message }) => message.split("\n", 1)[0]?.slice(0, 120) ?? ""),
      progress: `${clip(patterns ?? "", PATTERNS_LIMITS)}${recent}`.trim(),
    };
  }
}
