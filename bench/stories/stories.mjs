// Twenty stories, written by a model. A case is [arguments, result], where an error's class as the result means "throws".
// The model is shown `shown` as acceptance criteria. It never sees `hidden`, each of which follows from the description.
const story = (id, file, name, title, description, shown, hidden) => ({
  id,
  project: id.split("-")[0],
  file,
  name,
  title,
  description,
  shown,
  hidden,
});
const pay = (from, to, cents) => ({ from, to, cents });

export const STORIES = [
  story(
    "text-1",
    "src/words.js",
    "wordCount",
    "Count words in untidy text",
    "Any run of whitespace parts words, and whitespace at either end is no word.",
    [[["a  b"], 2]],
    [
      [[""], 0],
      [[" \n "], 0],
      [["a\tb\nc "], 3],
    ],
  ),
  story(
    "text-2",
    "src/words.js",
    "truncate",
    "Do not cut an emoji in half",
    "Lengths are to be counted in Unicode code points, the ellipsis included.",
    [[["😀😀😀😀", 2], "😀…"]],
    [
      [["😀😀", 2], "😀😀"],
      [["a😀bcd", 3], "a😀…"],
      [["xyz", 1], "…"],
    ],
  ),
  story(
    "text-3",
    "src/words.js",
    "slugify",
    "Make slugs",
    "Drop accents and lower the case. Each run of other characters than a-z and 0-9 becomes one dash, with none at either end.",
    [[["Hello, World"], "hello-world"]],
    [
      [["  Crème brûlée! "], "creme-brulee"],
      [["a__b--3"], "a-b-3"],
      [["?!"], ""],
    ],
  ),
  story(
    "text-4",
    "src/csv.js",
    "parseLine",
    "Read quoted fields",
    "A field in double quotes may hold commas, and two quotes in it stand for one. A quote that is never closed throws a SyntaxError.",
    [[['"a,b",c'], ["a,b", "c"]]],
    [
      [['"say ""hi""",'], ['say "hi"', ""]],
      [['"",x'], ["", "x"]],
      [['a,"b'], SyntaxError],
    ],
  ),
  story(
    "text-5",
    "src/words.js",
    "wrap",
    "Wrap text",
    "Give the lines for a text and a width, each with as many words as fit, one space apart. A longer word gets a line to itself. Text with no words has no lines.",
    [
      [
        ["aa bb cc", 5],
        ["aa bb", "cc"],
      ],
    ],
    [
      [
        ["a enormous b", 3],
        ["a", "enormous", "b"],
      ],
      [["a \n b", 9], ["a b"]],
      [[" ", 4], []],
    ],
  ),

  story(
    "ledger-1",
    "src/money.js",
    "formatMoney",
    "Format large and negative amounts",
    "Commas part the thousands, and a minus sign goes before the dollar sign.",
    [[[-123456], "-$1,234.56"]],
    [
      [[-5], "-$0.05"],
      [[123456789012], "$1,234,567,890.12"],
      [[0], "$0.00"],
    ],
  ),
  story(
    "ledger-2",
    "src/money.js",
    "parseMoney",
    "Parse amounts exactly",
    "The result must be whole cents. An amount is an optional dollar sign, digits, and optionally a point with one or two digits. Anything else throws a SyntaxError.",
    [[["$19.99"], 1999]],
    [
      [["0.29"], 29],
      [["$1.1"], 110],
      [["7"], 700],
      [["$1.234"], SyntaxError],
      [[""], SyntaxError],
    ],
  ),
  story(
    "ledger-3",
    "src/accounts.js",
    "balanceOf",
    "A transfer to oneself creates money",
    "A transfer from an account to itself must leave its balance as it was.",
    [[[[pay("a", "a", 5)], "a"], 0]],
    [[[[pay("x", "y", 7), pay("y", "y", 100), pay("y", "x", 2)], "y"], 5]],
  ),
  story(
    "ledger-4",
    "src/money.js",
    "allocate",
    "Split an amount by weights",
    "Given cents and positive weights, round each share down. The cents left over go one each to the shares that lost the most, the earlier one first in a tie. No weights throws a RangeError.",
    [
      [
        [100, [1, 1, 1]],
        [34, 33, 33],
      ],
    ],
    [
      [
        [10, [1, 2]],
        [3, 7],
      ],
      [
        [2, [1, 1, 1, 1]],
        [1, 1, 0, 0],
      ],
      [[5, []], RangeError],
    ],
  ),
  story(
    "ledger-5",
    "src/accounts.js",
    "firstOverdraft",
    "Find the first overdraft",
    'Given the transfers, give the index of the first that leaves an account below zero, or -1. Accounts start at zero and may have any name. The account "bank" may go below zero.',
    [[[[pay("bank", "a", 5), pay("a", "b", 6)]], 1]],
    [
      [[[pay("bank", "a", 5), pay("a", "b", 5)]], -1],
      [[[pay("constructor", "a", 1)]], 0],
      [[[]], -1],
    ],
  ),

  story(
    "calendar-1",
    "src/dates.js",
    "daysInMonth",
    "February 1900 is too long",
    "Follow the Gregorian calendar's rule for leap years.",
    [[[1900, 2], 28]],
    [
      [[2000, 2], 29],
      [[2100, 2], 28],
      [[1900, 4], 30],
    ],
  ),
  story(
    "calendar-2",
    "src/dates.js",
    "addMonths",
    "Add months",
    "Move a date by a number of months, which may be negative. Where the day does not exist in that month, use the month's last.",
    [[["2023-01-31", 1], "2023-02-28"]],
    [
      [["2024-03-31", -1], "2024-02-29"],
      [["2024-01-15", -13], "2022-12-15"],
      [["2023-11-30", 2], "2024-01-30"],
    ],
  ),
  story(
    "calendar-3",
    "src/dates.js",
    "addWorkdays",
    "Add working days",
    "Step forwards from a date, or backwards for a negative count, counting only Monday to Friday. A count of zero gives the date itself.",
    [[["2024-05-03", 1], "2024-05-06"]],
    [
      [["2024-05-06", -1], "2024-05-03"],
      [["2024-05-04", 0], "2024-05-04"],
      [["2024-05-04", 6], "2024-05-13"],
    ],
  ),
  story(
    "calendar-4",
    "src/slots.js",
    "merge",
    "Merge slots",
    "Given slots in any order, join those that overlap or touch, and sort the result by start.",
    [
      [
        [
          [
            [1, 3],
            [2, 5],
          ],
        ],
        [[1, 5]],
      ],
    ],
    [
      [
        [
          [
            [100, 120],
            [20, 30],
            [30, 40],
          ],
        ],
        [
          [20, 40],
          [100, 120],
        ],
      ],
      [
        [
          [
            [0, 9],
            [2, 3],
          ],
        ],
        [[0, 9]],
      ],
      [[[]], []],
    ],
  ),
  story(
    "calendar-5",
    "src/slots.js",
    "firstFree",
    "Find a free slot",
    "Given busy slots in any order, the day as a slot, and a length, give the earliest free slot of that length within the day, or null.",
    [
      [
        [[[0, 30]], [0, 100], 20],
        [30, 50],
      ],
    ],
    [
      [
        [
          [
            [50, 80],
            [0, 40],
            [10, 20],
          ],
          [5, 100],
          20,
        ],
        [80, 100],
      ],
      [[[[0, 90]], [0, 100], 20], null],
      [[[[200, 300]], [0, 10], 20], null],
    ],
  ),

  story(
    "packages-1",
    "src/versions.js",
    "compare",
    "1.10.0 sorts before 1.9.0",
    "Compare the three parts as numbers. The result stays -1, 0 or 1.",
    [[["1.10.0", "1.9.0"], 1]],
    [
      [["2.0.0", "10.0.0"], -1],
      [["1.0.25", "1.0.3"], 1],
      [["3.1.4", "3.1.4"], 0],
    ],
  ),
  story(
    "packages-2",
    "src/versions.js",
    "bump",
    "Bump a version",
    'Raise the "major", "minor" or "patch" part by one, and set the later parts to zero. Any other part throws a RangeError.',
    [[["1.2.3", "minor"], "1.3.0"]],
    [
      [["9.9.9", "major"], "10.0.0"],
      [["0.0.9", "patch"], "0.0.10"],
      [["1.0.0", "tiny"], RangeError],
    ],
  ),
  story(
    "packages-3",
    "src/versions.js",
    "satisfies",
    "Match caret and tilde ranges",
    "Say whether a version is in a range: an exact version, or one with ^ or ~ before it, with the meanings that npm gives them. There are no prereleases.",
    [[["1.4.0", "^1.2.3"], true]],
    [
      [["0.3.0", "^0.2.3"], false],
      [["0.0.4", "^0.0.3"], false],
      [["1.10.0", "^1.9.0"], true],
      [["1.3.0", "~1.2.3"], false],
      [["1.2.2", "~1.2.3"], false],
      [["1.2.3", "1.2.3"], true],
    ],
  ),
  story(
    "packages-4",
    "src/graph.js",
    "dependenciesOf",
    "A cycle overflows the stack",
    "Cycles are allowed, and a package is never among its own dependencies. One that the graph does not list has none.",
    [[[{ a: ["b"], b: ["a"] }, "a"], ["b"]]],
    [
      [
        [{ a: ["c"], c: ["b"], b: ["c", "z"] }, "a"],
        ["b", "c", "z"],
      ],
      [[{ a: ["a"] }, "a"], []],
      [[{}, "q"], []],
    ],
  ),
  story(
    "packages-5",
    "src/graph.js",
    "installOrder",
    "Order an installation",
    "List a graph's packages, each after its dependencies. At each step take the one, of those that are ready, that comes first in the alphabet. A cycle throws a RangeError.",
    [[[{ a: ["b"], b: [] }], ["b", "a"]]],
    [
      [[{ d: [], a: ["c"], c: [], b: [] }], ["b", "c", "a", "d"]],
      [[{ a: ["b"], b: ["a"] }], RangeError],
      [[{}], []],
    ],
  ),
];
