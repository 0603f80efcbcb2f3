import { isDeepStrictEqual } from "node:util";
import type { ChangedFile } from "../verify/bar.ts";
import { isManifest, parseManifest } from "../verify/manifests.ts";
import { splitRust } from "../verify/rust-source.ts";

const LOCK_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|yarn\.lock|Cargo\.lock|go\.sum|uv\.lock)$/;
const BENCHMARK = /(^|\/)(bench|benches|benchmarks)\/|[._]bench\.\w+$/;
const FOR_DEVELOPMENT = new Set(["devDependencies", "dev-dependencies", "dependency-groups", "test", "bench"]);

function shippedPart(path: string, text: string | undefined): unknown {
  const manifest = parseManifest(path, text);
  return manifest ? Object.entries(manifest).filter(([key]) => !FOR_DEVELOPMENT.has(key)) : text;
}

/** Whether the change to this file leaves the product as it was: it is a test, a benchmark, or what those need. */
export function isScaffolding({ path, kind, oldText, newText }: ChangedFile): boolean {
  if (kind === "test" || LOCK_FILE.test(path) || BENCHMARK.test(path) || path.endsWith("conftest.py")) return true;
  if (kind === "rust") return splitRust(oldText ?? "").code.trim() === splitRust(newText ?? "").code.trim();
  return isManifest(path) && isDeepStrictEqual(shippedPart(path, oldText), shippedPart(path, newText));
}
