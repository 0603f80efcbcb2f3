// Picks the symbols to ask about from a repository's text alone, so that no server's habits shape the sample.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const TYPESCRIPT = { files: "*.ts", declares: /^export (?:async )?(?:function|class|interface) (\w{4,})/ };
const PYTHON = { files: "*.py", declares: /^\s*(?:def|class) ([A-Za-z]\w{3,})/ };
export const LANGUAGES = {
  typescript: TYPESCRIPT,
  "typescript-language-server": TYPESCRIPT,
  pyright: PYTHON,
  pylsp: PYTHON,
  gopls: { files: "*.go", declares: /^(?:func (?:\([^)]*\) )?|type )(\w{4,})/ },
  clangd: { files: "*.c", declares: /^(?!static)\w[\w *]*[ *](\w{4,})\([^;]*\{$/ },
  "rust-analyzer": { files: "*.rs", declares: /^\s*pub (?:const )?(?:fn|struct|enum|trait) (\w{4,})/ },
};

const hash = (text) => createHash("sha256").update(text).digest("hex");

/** Twenty symbols that are declared once and named in three files or more, in the order of their names' hashes. */
export function sampleOf(server, root) {
  const { files, declares } = LANGUAGES[server];
  const listed = execFileSync("git", ["ls-files", "-z", files], { cwd: root, encoding: "utf8", maxBuffer: 2 ** 28 });
  const declarations = new Map();
  const filesWith = new Map();
  let lineCount = 0;
  for (const file of listed.split("\0").filter(Boolean)) {
    const source = readFileSync(join(root, file), "utf8");
    for (const word of new Set(source.match(/\w+/g))) filesWith.set(word, (filesWith.get(word) ?? 0) + 1);
    for (const [index, text] of source.split(/\r?\n/).entries()) {
      lineCount++;
      const [head, name] = declares.exec(text) ?? [];
      if (!name) continue;
      const place = { file, line: index + 1, column: head.search(new RegExp(`\\b${name}(?:\\(|$)`)) + 1 };
      declarations.set(name, declarations.has(name) ? undefined : place);
    }
  }
  const symbols = [...declarations]
    .filter(([name, place]) => place && filesWith.get(name) >= 3)
    .sort(([a], [b]) => hash(a).localeCompare(hash(b)))
    .slice(0, 20)
    .map(([name, place]) => ({ name, place }));
  return { symbols, lineCount };
}
