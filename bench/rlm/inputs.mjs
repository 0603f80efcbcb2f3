// Seeded inputs for the benchmark and the evaluation.
import { closeSync, mkdirSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";

export const MB = 2 ** 20;

export function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  return {
    next,
    below,
    pick: (items) => items[below(items.length)],
    hex: () =>
      below(2 ** 32)
        .toString(16)
        .padStart(8, "0"),
  };
}

export const SERVICES = ["auth", "billing", "search", "gateway", "orders", "mailer", "ledger", "catalog"];
const ROUTES = ["users", "orders", "items", "sessions", "invoices", "reports"];
const FAULTS = ["upstream timeout", "connection reset by peer", "disk quota exceeded", "deadlock detected"];
const WORDS = (
  "the of and to in that it with as for was on be at by this had not are but from or have an they which one you were " +
  "river harbour engine winter market letter council garden morning village measure journey evening question window " +
  "carried opened noticed followed returned decided remembered crossed quiet narrow distant careful early heavy plain"
).split(" ");

/** One record of a service's log, as its fields and as text. An error has a stack trace. */
export function logRecord(random, index) {
  const chance = random.next();
  const level = chance < 0.02 ? "ERROR" : chance < 0.08 ? "WARN" : "INFO";
  const fields = {
    time: new Date(Date.UTC(2026, 2, 1) + index * 997).toISOString(),
    level,
    service: random.pick(SERVICES),
    status: level === "ERROR" ? random.pick([500, 502, 503]) : level === "WARN" ? random.pick([404, 429]) : 200,
    ms: Math.floor(random.next() ** 4 * 3000),
    user: `u${random.below(5000)}`,
  };
  const { time, service, status, ms, user } = fields;
  const address = `10.${random.below(256)}.${random.below(256)}.${random.below(256)}`;
  const request = `${random.pick(["GET", "GET", "POST", "PUT"])} /api/${random.pick(ROUTES)}/${random.below(100_000)}`;
  const fault =
    level === "ERROR"
      ? ` ${random.pick(FAULTS)}\n    at Pool.acquire (pool.js:88:11)\n    at handle (${service}.js:41:7)`
      : "";
  return {
    ...fields,
    text: `${time} ${level} [${service}] ${address} ${request} status=${status} took=${ms}ms user=${user} req=${random.hex()}${fault}\n`,
  };
}

export function paragraph(random, index) {
  const sentence = () => `${Array.from({ length: 6 + random.below(18) }, () => random.pick(WORDS)).join(" ")}.`;
  const heading = index % 40 === 0 ? `## Section ${index / 40 + 1}\n\n` : "";
  return { text: `${heading}${Array.from({ length: 2 + random.below(6) }, sentence).join(" ")}\n\n` };
}

/** Whole records, up to `bytes`. */
export function generated(record, bytes, random = seeded(1)) {
  const records = [];
  for (let size = 0; ; ) {
    const next = record(random, records.length);
    size += next.text.length;
    if (size > bytes) return records;
    records.push(next);
  }
}

export const textOf = (records) => records.map(({ text }) => text).join("");

/** Writes `block` over and over, and cuts the last copy at a line's end. */
export function writeRepeated(path, block, bytes) {
  const file = openSync(path, "w");
  for (let left = bytes; left > 0; left -= block.length) {
    writeSync(file, left >= block.length ? block : block.subarray(0, block.lastIndexOf("\n", left) + 1));
  }
  closeSync(file);
}

/** Files of about 2 KB, a hundred to a folder. */
export function writeTree(root, files) {
  const random = seeded(2);
  const declaration = () =>
    `export function ${random.pick(WORDS)}${random.hex()}(input) {\n  // ${random.next() < 0.01 ? "Deprecated" : "Checks"}: ${random.pick(WORDS)} ${random.pick(WORDS)}\n  return check(input, ${random.below(1000)});\n}\n\n`;
  for (let index = 0; index < files; index++) {
    const folder = join(root, `package-${Math.floor(index / 100)}`);
    if (index % 100 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, `module-${index}.js`),
      Array.from({ length: 5 + random.below(35) }, declaration).join(""),
    );
  }
}
