import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse as parseToml } from "smol-toml";
import type { ChangedFile } from "../verify/bar.ts";
import { splitRust } from "../verify/rust-source.ts";

const LOCK_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|yarn\.lock|Cargo\.lock|go\.sum|uv\.lock)$/;
const BENCHMARK = /(^|\/)(bench|benches|benchmarks)\/|[._]bench\.\w+$/;
const FOR_DEVELOPMENT = new Set(["devDependencies", "dev-dependencies", "dependency-groups", "test", "bench"]);
const READERS: Record<string, (text: string) => object> = {
  "package.json": JSON.parse,
  "Cargo.toml": parseToml,
  "pyproject.toml": parseToml,
};

function shippedPart(read: (text: string) => object, text = ""): unknown {
  try {
    return Object.entries(read(text)).filter(([key]) => !FOR_DEVELOPMENT.has(key));
  } catch {
    return text;
  }
}

/** Whether the change to this file leaves the product as it was: it is a test, a benchmark, or what those need. */
export function isScaffolding({ path, kind, oldText, newText }: ChangedFile): boolean {
  if (kind === "test" || LOCK_FILE.test(path) || BENCHMARK.test(path) || path.endsWith("conftest.py")) return true;
  if (kind === "rust") return splitRust(oldText ?? "").code.trim() === splitRust(newText ?? "").code.trim();
  const read = READERS[posix.basename(path)];
  return read !== undefined && isDeepStrictEqual(shippedPart(read, oldText), shippedPart(read, newText));
}
