// The projects that the stories start from. `cases` are their own tests, as [file, function, arguments, result].
export const PROJECTS = {
  text: {
    files: {
      "src/words.js": `export function words(text) {
  return text.split(" ");
}

export function wordCount(text) {
  return words(text).length;
}

export function truncate(text, most) {
  return text.length <= most ? text : text.slice(0, most - 1) + "…";
}
`,
      "src/csv.js": `export function parseLine(line) {
  return line.split(",");
}
`,
    },
    cases: [
      ["src/words.js", "wordCount", ["one two"], 2],
      ["src/words.js", "truncate", ["abcdef", 4], "abc…"],
      ["src/csv.js", "parseLine", ["a,,b"], ["a", "", "b"]],
    ],
  },
  ledger: {
    files: {
      "src/money.js": `// Money is a whole number of cents.
export function formatMoney(cents) {
  return "$" + (cents / 100).toFixed(2);
}

export function parseMoney(text) {
  return Number(text.replace("$", "")) * 100;
}
`,
      "src/accounts.js": `// A transfer is { from, to, cents }.
export function balanceOf(transfers, account) {
  let balance = 0;
  for (const { from, to, cents } of transfers) {
    if (to === account) balance += cents;
    else if (from === account) balance -= cents;
  }
  return balance;
}
`,
    },
    cases: [
      ["src/money.js", "formatMoney", [1250], "$12.50"],
      ["src/money.js", "parseMoney", ["$12.50"], 1250],
      ["src/accounts.js", "balanceOf", [[{ from: "a", to: "b", cents: 5 }], "a"], -5],
    ],
  },
  calendar: {
    files: {
      "src/dates.js": `// A date is text: YYYY-MM-DD.
export function daysInMonth(year, month) {
  if (month === 2) return year % 4 === 0 ? 29 : 28;
  return [4, 6, 9, 11].includes(month) ? 30 : 31;
}

export function addDays(date, days) {
  return new Date(Date.parse(date) + days * 86400000).toISOString().slice(0, 10);
}
`,
      "src/slots.js": `// A slot is [start, end] in minutes, and does not include its end.
export function overlaps(a, b) {
  return a[0] < b[1] && b[0] < a[1];
}
`,
    },
    cases: [
      ["src/dates.js", "daysInMonth", [2024, 2], 29],
      ["src/dates.js", "addDays", ["2024-12-31", 1], "2025-01-01"],
      [
        "src/slots.js",
        "overlaps",
        [
          [0, 5],
          [5, 9],
        ],
        false,
      ],
    ],
  },
  packages: {
    files: {
      "src/versions.js": `// A version is major.minor.patch.
export function compare(a, b) {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function latest(versions) {
  return [...versions].sort(compare).at(-1);
}
`,
      "src/graph.js": `// A graph maps each package's name to the names that it depends on.
export function dependenciesOf(graph, name) {
  const all = graph[name].flatMap((other) => [other, ...dependenciesOf(graph, other)]);
  return [...new Set(all)].sort();
}
`,
    },
    cases: [
      ["src/versions.js", "latest", [["1.0.0", "1.2.0"]], "1.2.0"],
      ["src/graph.js", "dependenciesOf", [{ a: ["b"], b: ["c"], c: [] }, "a"], ["b", "c"]],
    ],
  },
};
