import { stripVTControlCharacters as unstyled } from "node:util";
import fc from "fast-check";
import stringWidth from "string-width";
import { afterEach, expect, test, vi } from "vitest";
import { fillOutputs } from "../../src/tui/call-outputs.ts";
import { Editor } from "../../src/tui/editor.ts";
import { linesOf } from "../../src/tui/entries.ts";
import { Markdown } from "../../src/tui/markdown.ts";
import { Scroller } from "../../src/tui/scroller.ts";
import { table } from "../../src/tui/text.ts";

afterEach(() => vi.unstubAllEnvs());

const PIECES = [
  "\x1b[2J",
  "\x1b]0;title\x07",
  "\x1b[8m",
  "\x9b1A",
  "&#27;[2J",
  "\r",
  "\b",
  "\u202e",
  "\t",
  "\n",
  "\n\n",
  "**",
  "`",
  "```\n",
  "# ",
  "[a](b)",
  "<i>",
  "日本語",
  "👩‍🔬",
  "word ",
  "x".repeat(50),
];
const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(""));
const entriesWith = (text) => [
  { kind: "user", text },
  { kind: "reply", text },
  { kind: "reply", text: `| a | b |\n| - | - |\n| ${text.replaceAll("\n", "")} | c |\n\n> - ${text}` },
  { kind: "note", text, tone: "question" },
  { kind: "diff", text, diff: `+${text}` },
  {
    kind: "calls",
    calls: [
      { tool: text, text, output: text },
      { tool: "read", text },
    ],
  },
];

test("no text can drive the terminal or run past its edge", () => {
  fc.assert(
    fc.property(texts, fc.integer({ min: 30, max: 100 }), fc.boolean(), (text, width, unfolded) => {
      for (const line of entriesWith(text).flatMap((entry) => linesOf(entry, { width, unfolded }))) {
        const withoutOurs = line.replaceAll("\x1b[", "§").replace(/§([123479]|2[23479]|3[12369])m/g, "");
        expect(withoutOurs).not.toMatch(/[\p{Cc}§\u202e]/u);
        expect(stringWidth(line)).toBeLessThanOrEqual(width);
      }
    }),
    { seed: 7, numRuns: 100 },
  );
});

const SAMPLE =
  "# Title\n\nSee `f()` and [this](http://a.test).\n\n1. one\n   - [x] inner\n2. two\n\n```js\n  a < b\n```\n\n| A | B |\n| - | - |\n| 1 | long cell |";

test("Markdown is laid out alike whether it came whole or in pieces, and keeps its meaning under NO_COLOR", () => {
  vi.stubEnv("NO_COLOR", "1");
  const streamed = new Markdown();
  for (let end = 1; end < SAMPLE.length; end++) streamed.lines(SAMPLE.slice(0, end), 40);
  const lines = streamed.lines(SAMPLE, 40);
  expect(lines.join()).not.toMatch(/\[3\dm/);
  expect(lines.map(unstyled)).toEqual([
    ...["Title", "", "See `f()` and this (http://a.test).", "", "1. one", "   • [x] inner", "2. two", ""],
    ...["│   a < b", "", "A  B", "─  ─────────", "1  long cell"],
  ]);
});

test("a long session lays out only what is in sight, and stays put when scrolled up", () => {
  const asked = new Set();
  const blocks = { length: 5000, lines: (index) => asked.add(index) && [`${index}a`, `${index}b`] };
  const scroller = new Scroller();
  expect(scroller.window(blocks, 3)).toEqual(["4998b", "4999a", "4999b"]);
  scroller.by(-4, blocks, 3);
  blocks.length++;
  expect(scroller.window(blocks, 3)).toEqual(["4996b", "4997a", "4997b"]);
  scroller.by(100, blocks, 3);
  expect(scroller.showsEnd(blocks, 3)).toBe(true);
  expect(asked.size).toBeLessThan(10);
});

test("the editor never splits a character, and always shows its cursor", () => {
  const keys = [
    "left",
    "right",
    "up",
    "down",
    "backspace",
    "delete",
    "ctrl-w",
    "ctrl-k",
    "meta-b",
    "meta-f",
    "home",
    "enter",
  ];
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...keys, "a", " ", "😀", "語語語語語", "ab cd"), { maxLength: 60, size: "max" }),
      (steps) => {
        const editor = new Editor();
        for (const step of steps) keys.includes(step) ? editor.press(step) : editor.insert(step);
        expect(editor.text).not.toMatch(/\p{Cs}/u);
        expect(editor.lines(12, 3).join().split("\x1b[7m")).toHaveLength(2);
        expect(editor.lines(12, 999).map(unstyled).join("").replaceAll(" ", "")).toBe(editor.text.replace(/\s/g, ""));
      },
    ),
    { seed: 7 },
  );
});

test("history keeps what was being typed", () => {
  const editor = new Editor();
  editor.insert("first");
  editor.submit();
  editor.insert("a draft of mine");
  editor.press("ctrl-w");
  editor.press("up");
  expect(editor.text).toBe("first");
  editor.press("down");
  expect(editor.text).toBe("a draft of ");
});

test("a table too narrow for all of its columns keeps the first ones legible", () => {
  const rows = [["d235c6", "completed", "implement-story", "a long request"]];
  expect(table(["TASK", "STATE", "SKILL", "ABOUT"], rows, 28).map(unstyled)[1]).toBe("d235c6  completed  implemen…");
});

test("where one of two like calls was missed, neither output is guessed at", () => {
  const messages = ["red", "green"].flatMap((text) => [
    { role: "assistant", text: "", calls: [{ id: text, name: "bash", arguments: '{"command": "make"}' }] },
    { role: "tool", id: text, text },
  ]);
  const outputsOf = (length) => {
    const heard = Array.from({ length }, () => ({ tool: "bash", text: "bash make" }));
    fillOutputs(heard, messages);
    return heard.map(({ output }) => output);
  };
  expect([1, 2, 3].map(outputsOf)).toEqual([[undefined], ["red", "green"], ["red", "green", undefined]]);
});
