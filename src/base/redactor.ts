/** Shorter values are placeholders for keyless servers ("x", "ollama"); hiding those would mangle ordinary text. */
const MIN_SECRET_LENGTH = 8;
const MASK = "[redacted]";

/** Knows every secret that the worker has held, and removes them from text on its way out. */
export class Redactor {
  readonly #secrets = new Set<string>();

  add(secret: string | undefined): void {
    if (!secret || secret.length < MIN_SECRET_LENGTH) return;
    this.#secrets.add(secret).add(JSON.stringify(secret).slice(1, -1));
  }

  /** Works on plain text and on JSON. */
  scrub(text: string): string {
    let clean = text;
    for (const secret of this.#secrets) clean = clean.replaceAll(secret, MASK);
    return clean;
  }

  /** JSON for storing. Only strings are changed, so it stays valid even if a secret looks like a number. */
  stringify(value: unknown): string {
    const json = JSON.stringify(value) ?? "null";
    if (this.scrub(json) === json) return json;
    return JSON.stringify(value, (_key, item: unknown) => {
      if (typeof item === "string") return this.scrub(item);
      if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
      return Object.fromEntries(Object.entries(item).map(([key, inner]) => [this.scrub(key), inner]));
    });
  }
}
