import { InputError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Redactor } from "../../base/redactor.ts";
import { PatternQueries } from "../../store/pattern-queries.ts";
import { type PatternEntry, type PatternFile, PatternWrites } from "../../store/pattern-writes.ts";
import type { Database } from "../../store/tables.ts";
import { checked, patternSchema, type TestPattern, type UsageResult } from "../pattern.ts";
import { overallOf } from "../quality.ts";
import type { Fingerprints } from "../syntax/fingerprints.ts";
import { type EmittedEvents, Listeners } from "./events.ts";
import { Lookup } from "./lookup.ts";
import { entryOf, patternOf, uidOf } from "./rows.ts";
import { indexKey } from "./similarity.ts";
import { afterUse, standingOf, type UsageRecord } from "./usage.ts";

/** A workspace's own bank, then those that the operator lets it read. */
export type Banks = readonly [own: string, ...others: string[]];

/** One use of one pattern. */
export interface Use {
  patternId: string;
  projectId: string;
  result: UsageResult;
}

/** The stored patterns that one workspace may see, with their cache and listeners. It lasts as long as the worker. */
export class Shelf {
  readonly queries: PatternQueries;
  readonly lookup: Lookup;
  readonly listeners: Listeners;
  readonly bank: string;
  readonly #writes: PatternWrites;
  readonly #redactor: Redactor;

  constructor(
    { db, log, redactor }: { db: Database; log: Log; redactor: Redactor },
    readonly banks: Banks,
  ) {
    [this.bank] = banks;
    this.queries = new PatternQueries(db);
    this.lookup = new Lookup(this.queries, banks);
    this.listeners = new Listeners(log);
    this.#writes = new PatternWrites(db);
    this.#redactor = redactor;
  }

  /** Validates a pattern, and makes it ready for `put`. */
  entryFor({ pattern, fingerprints }: { pattern: TestPattern; fingerprints?: Fingerprints | undefined }): PatternEntry {
    checked(patternSchema, pattern, "The pattern");
    return entryOf(this.bank, pattern, fingerprints, this.#redactor);
  }

  /** Stores in one commit. Gives the patterns as they now stand. */
  async put(entries: readonly PatternEntry[], files: readonly PatternFile[] = []): Promise<TestPattern[]> {
    const put = [...new Map(entries.map((entry) => [entry.uid, entry])).values()];
    const { records } = await this.#writes.change(this.bank, { put, files });
    const stored = entries.map(({ uid, body }) => patternOf({ body, record: records.get(uid) ?? "" }));
    for (const {
      id,
      framework,
      patternType,
      metadata: { projectId = "", quality },
    } of stored)
      this.listeners.tell("pattern:stored", { patternId: id, framework, patternType, projectId, quality });
    return stored;
  }

  async remove(id: string): Promise<boolean> {
    return (await this.#writes.change(this.bank, { remove: [uidOf(this.bank, id)] })).removed > 0;
  }

  async get(id: string): Promise<TestPattern | undefined> {
    for (const bank of this.banks) {
      const [row] = await this.queries.rows([uidOf(bank, id)]);
      if (row) return patternOf(row);
    }
    return undefined;
  }

  /** The id of the one pattern that goes by the first of these terms that only one goes by. */
  async identify(terms: readonly string[]): Promise<string | undefined> {
    for (const term of terms) {
      for (const bank of this.banks) {
        const uid = await this.queries.onlyKnownAs(indexKey(bank, term));
        const [row] = uid ? await this.queries.rows([uid]) : [];
        if (row) return (JSON.parse(row.record) as UsageRecord).id;
      }
    }
    return undefined;
  }

  /** One commit for each bank. Gives the ids that no bank has; the other uses count. */
  async use(uses: readonly Use[]): Promise<string[]> {
    const waiting = new Map<string, Use[]>();
    for (const use of uses) waiting.get(use.patternId)?.push(use) ?? waiting.set(use.patternId, [use]);
    for (const bank of this.banks) {
      if (waiting.size === 0) break;
      const news: [Use, EmittedEvents["pattern:quality_updated"]][] = [];
      const ids = new Map([...waiting.keys()].map((id) => [uidOf(bank, id), id]));
      await this.#writes.restate(bank, [...ids.keys()], (uid, stored) => {
        let record: UsageRecord = JSON.parse(stored);
        for (const use of waiting.get(ids.get(uid) ?? "") ?? []) {
          const oldQuality = overallOf(record.quality);
          // An error may quote this workspace's code, which must not reach a bank that it only reads.
          const errors =
            bank === this.bank ? use.result.errors?.map((error) => this.#redactor.scrub(error)) : undefined;
          record = afterUse(record, { ...use.result, errors });
          news.push([
            use,
            { patternId: use.patternId, oldQuality, newQuality: overallOf(record.quality), trend: record.usage.trend },
          ]);
        }
        return standingOf(record);
      });
      for (const [
        {
          patternId,
          projectId,
          result: { success, coverageGain = 0 },
        },
        change,
      ] of news) {
        waiting.delete(patternId);
        this.listeners.tell("pattern:used", { patternId, projectId, success, coverageGain });
        if (change.oldQuality !== change.newQuality) this.listeners.tell("pattern:quality_updated", change);
      }
    }
    return [...waiting.keys()];
  }
}

export const noSuchPattern = (id: string): InputError => new InputError(`This workspace has no pattern "${id}".`);
