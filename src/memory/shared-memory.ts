import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { InputError } from "../base/errors.ts";
import type { Redactor } from "../base/redactor.ts";
import type { MemoryRow } from "../store/knowledge-tables.ts";
import type { MemoryFilter, MemoryStore } from "../store/memory-store.ts";
import { whenStoreIsUp } from "../store/outages.ts";
import { checked, identifier } from "./pattern.ts";

const DEFAULT_NAMESPACE = "default";
const LARGEST_ENTRY_KB = 256;
const ENTRIES_PER_READ = 100;
const TEN_YEARS_MS = 3650 * 86_400_000;

const placeSchema = z.object({ key: identifier, namespace: identifier.default(DEFAULT_NAMESPACE) });
const storeSchema = placeSchema.extend({
  value: z.unknown().refine((value) => value !== undefined, "give a value"),
  ttl: z.int().min(1).max(TEN_YEARS_MS).optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
});
const searchSchema = z.object({
  namespace: identifier.optional(),
  pattern: identifier.optional(),
  limit: z.int().min(1).max(1000).default(20),
});

/** A value in shared memory. Times are in milliseconds since 1970. */
export interface MemoryEntry {
  namespace: string;
  key: string;
  value: unknown;
  metadata?: Record<string, unknown>;
  storedAt: number;
  expiresAt: number | null;
  /** Its place in the order of writes. Give it to `subscribe` as `after` to go on from there. */
  sequence: number;
}

/** How to store a value. `ttl` is in milliseconds. Every entry is on disk, whatever `persist` says. */
export interface MemoryOptions {
  namespace?: string | undefined;
  ttl?: number | undefined;
  metadata?: Record<string, unknown> | undefined;
  persist?: boolean | undefined;
}

interface Parts {
  store: MemoryStore;
  bank: string;
  redactor: Redactor;
  pollMs: number;
  /** May refuse an entry by throwing. */
  beforeStore(namespace: string, key: string, value: unknown): Promise<void>;
}

/** One workspace's JSON values by namespace and key, the same for every worker on the database. */
export class SharedMemory {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Replaces what the key held. Known secrets are removed first. */
  async store(key: string, value: unknown, options: MemoryOptions = {}): Promise<MemoryEntry> {
    const { store, bank, redactor, beforeStore } = this.#parts;
    const { namespace, ttl, metadata } = checked(storeSchema, { ...options, key, value }, "The entry");
    const storedAt = Date.now();
    const body = redactor.stringify({ value, metadata, storedAt });
    if (Buffer.byteLength(body) > LARGEST_ENTRY_KB * 1024)
      throw new InputError(`value: it is over the limit of ${LARGEST_ENTRY_KB} KB.`);
    if (redactor.scrub(`${namespace} ${key}`) !== `${namespace} ${key}`)
      throw new InputError("key: it holds a secret.");
    await beforeStore(namespace, key, value);
    return entryOf(await store.put({ bank, namespace, key, body, expires_at: ttl ? storedAt + ttl : null }, storedAt));
  }

  /** Nothing, if there is no such entry or it has expired. */
  async get(key: string, options: Pick<MemoryOptions, "namespace"> = {}): Promise<MemoryEntry | undefined> {
    const { namespace } = checked(placeSchema, { ...options, key }, "The key");
    const row = await this.#parts.store.get(this.#parts.bank, namespace, key, Date.now());
    return row && entryOf(row);
  }

  /** False if there was no such entry. */
  delete(key: string, options: Pick<MemoryOptions, "namespace"> = {}): Promise<boolean> {
    return this.#parts.store.remove(
      this.#parts.bank,
      checked(placeSchema, { ...options, key }, "The key").namespace,
      key,
    );
  }

  /** The newest entries whose keys fit `pattern`, in which `*` is any text. With no namespace, in all of them. */
  async search(query: MemoryFilter & { limit?: number | undefined } = {}): Promise<MemoryEntry[]> {
    const { limit, ...filter } = checked(searchSchema, query, "The search");
    return (await this.#parts.store.newest(this.#parts.bank, filter, limit, Date.now())).map(entryOf);
  }

  /** The `sequence` of the latest write. */
  sequence(): Promise<number> {
    return this.#parts.store.lastSeq(this.#parts.bank);
  }

  /** Each entry that any worker stores, in order, until `signal` fires. Of quick writes to one key, at least the last. */
  async *subscribe({
    after,
    signal,
    ...query
  }: MemoryFilter & { after?: number | undefined; signal: AbortSignal }): AsyncGenerator<MemoryEntry> {
    const { store, bank, pollMs } = this.#parts;
    const filter = checked(searchSchema, query, "The subscription");
    let seen = after ?? (await this.sequence());
    // What was stored before is given even if the signal has already fired.
    do {
      const read = async (): Promise<[number, MemoryRow[]]> => [
        await this.sequence(),
        await store.after(bank, filter, seen, ENTRIES_PER_READ, Date.now()),
      ];
      const [last, rows] = await whenStoreIsUp(read, signal);
      yield* rows.map(entryOf);
      const isBehind = rows.length === ENTRIES_PER_READ;
      seen = Math.max(seen, rows.at(-1)?.seq ?? 0, isBehind ? 0 : last);
      if (!isBehind) await sleep(pollMs, undefined, { signal }).catch(() => undefined);
    } while (!signal.aborted);
  }
}

function entryOf({ namespace, key, seq, expires_at, body }: MemoryRow): MemoryEntry {
  return { namespace, key, ...JSON.parse(body), expiresAt: expires_at, sequence: seq };
}
