const MOST_CHARACTERS = 6000;
const LONGEST_LINE = 400;
const TAIL_LINES = 15;
const [LINES_BEFORE, LINES_AFTER] = [2, 22];

const TROUBLE =
  /^\s*(not ok |[✖✘×●] |\d+\) |--- FAIL|FAIL|ERROR|E {2,}|_{3,} |Traceback|panic)|\berror\b[:[ ]|Error\b|panicked/;
const NOISE =
  /^\s*(at )?.*\(?node:(internal|async_hooks)|^\s*(duration_ms|# Subtest|ok \d|[✔✓] |=== RUN|--- PASS)|\.\.\. ok$|^(\S+ )?[.s]+ +\[ *\d+%\]$|generated xml file: /;
/** What Cargo prints of each crate that it compiles, and of each test program that passes. */
const CARGO_NOISE = /^ +Compiling \S+ v\d.*\n|^ +Running .*\nrunning \d+ tests?\ntest result: ok\..*\n/gm;

/** The part of a failed command's output that says what went wrong: the first troubles, and the closing summary. */
export function excerpt(output: string): string {
  const lines = output
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE).trimEnd())
    .filter((line) => line.trim() && !NOISE.test(line))
    .join("\n")
    .replace(CARGO_NOISE, "")
    .split("\n");
  if (lines.reduce((sum, line) => sum + line.length, 0) <= MOST_CHARACTERS) return lines.join("\n");

  const kept = new Set<number>();
  let size = 0;
  const keep = (from: number, to: number, limit: number): void => {
    for (let index = Math.max(0, from); index < Math.min(to, lines.length) && size < limit; index++) {
      if (!kept.has(index)) size += lines[index]?.length ?? 0;
      kept.add(index);
    }
  };
  keep(lines.length - TAIL_LINES, lines.length, Number.POSITIVE_INFINITY);
  // A tail of long lines must not crowd out the first trouble.
  const limit = Math.max(MOST_CHARACTERS, size + MOST_CHARACTERS / 2);
  for (const [index, line] of lines.entries()) {
    if (size < limit && TROUBLE.test(line)) keep(index - LINES_BEFORE, index + LINES_AFTER, limit);
  }
  keep(lines.length - 3 * TAIL_LINES, lines.length, MOST_CHARACTERS);
  return [...kept]
    .sort((a, b) => a - b)
    .map((index) => `${index === 0 || kept.has(index - 1) ? "" : "[...]\n"}${lines[index]}`)
    .join("\n");
}
