import type * as z from "zod";
import type { PatternQueries } from "../../store/pattern-queries.ts";
import { digest, type PatternMatch, type querySchema, type TestPattern } from "../pattern.ts";
import { overallOf, rounded } from "../quality.ts";
import { patternOf } from "./rows.ts";
import {
  ANY_TERM,
  type Features,
  featuresOf,
  indexKey,
  mentionsIn,
  relevanceOf,
  similarityOf,
  termsIn,
  termsOf,
} from "./similarity.ts";

const GROUPS_PER_KEY = 12;
const MOST_CACHED = 1000;

type Query = z.output<typeof querySchema>;

interface Ranked {
  id: string;
  similarity: number;
}

/**
 * Finds the groups that share an index key with the query, ranks them, and reads the best patterns of the best.
 * Only the ranking is cached, until any process adds or removes a group. Patterns are always read afresh.
 */
export class Lookup {
  readonly cache = { hits: 0, misses: 0 };
  readonly #rankings = new Map<string, Ranked[]>();
  #version = 0;

  constructor(
    private readonly queries: PatternQueries,
    private readonly banks: readonly string[],
  ) {}

  async find(query: Query): Promise<PatternMatch[]> {
    const { minSimilarity, minQuality, limit, sortBy } = query;
    const selection = { minQuality, limit, order: sortBy === "usage" ? "uses" : "quality" } as const;
    if (!query.codeSignature && query.text === undefined)
      return (await this.queries.best(this.banks, query, selection)).map((row) => matchOf(patternOf(row), 1));

    const ranked = (await this.#ranking(query)).filter(({ similarity }) => similarity >= minSimilarity);
    // Every group has a pattern, so only another order or a floor on quality can reach far down.
    const groups = sortBy === "similarity" && minQuality === 0 ? ranked.slice(0, limit * 2) : ranked;
    const similarities = new Map(groups.map(({ id, similarity }) => [id, similarity]));
    const turns = new Map<string, number>();
    const heads = (await this.queries.headsIn([...similarities.keys()], selection)).map((head) => {
      const turn = turns.get(head.group_id) ?? 0;
      turns.set(head.group_id, turn + 1);
      return { ...head, turn, similarity: similarities.get(head.group_id) ?? 0 };
    });
    // Equally similar groups take turns, so that the answer has tests of different kinds.
    const first = sortBy === "similarity" ? sortBy : selection.order;
    heads.sort(
      (a, b) => b[first] - a[first] || b.similarity - a.similarity || a.turn - b.turn || b.quality - a.quality,
    );
    const chosen = heads.slice(0, limit);
    const rows = new Map((await this.queries.rows(chosen.map(({ uid }) => uid))).map((row) => [row.uid, row]));
    return chosen.flatMap(({ uid, similarity }) => {
      const row = rows.get(uid);
      return row ? matchOf(patternOf(row), similarity) : [];
    });
  }

  async #ranking(query: Query): Promise<Ranked[]> {
    const { codeSignature, text = "", framework, patternType, limit } = query;
    const each = Math.max(GROUPS_PER_KEY, limit);
    const features = codeSignature && featuresOf(codeSignature);
    const version = await this.queries.indexVersion(this.banks);
    if (version !== this.#version) this.#rankings.clear();
    this.#version = version;
    const key = digest(version, features ?? text, framework, patternType, each);
    const known = this.#rankings.get(key);
    this.cache[known ? "hits" : "misses"]++;
    const ranking = known ?? (await this.#rank(features, query, each));
    this.#rankings.delete(key);
    this.#rankings.set(key, ranking);
    const [oldest = ""] = this.#rankings.keys();
    if (this.#rankings.size > MOST_CACHED) this.#rankings.delete(oldest);
    return ranking;
  }

  async #rank(features: Features | undefined, query: Query, each: number): Promise<Ranked[]> {
    const mentions = mentionsIn(query.text ?? "");
    const terms = [...(features ? termsOf(features) : termsIn(mentions)), ANY_TERM];
    const keys = this.banks.flatMap((bank) => terms.map((term) => indexKey(bank, term)));
    const score = (other: Features): number =>
      features ? similarityOf(features, other) : relevanceOf(mentions, other);
    const groups = await this.queries.groupsUnder(this.banks, keys, query, each);
    return groups
      .map(({ id, body }) => ({ id, similarity: score(JSON.parse(body)) }))
      .sort((a, b) => b.similarity - a.similarity);
  }
}

function matchOf(pattern: TestPattern, similarity: number): PatternMatch {
  return { pattern, similarity, applicability: rounded(similarity * overallOf(pattern.metadata.quality)) };
}
