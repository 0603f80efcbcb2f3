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
}
