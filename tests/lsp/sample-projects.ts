/**
 * The same small program in each language, for the shared suite. The marks:
 * `use` is every reference to `double` and `def` its definition; `call` is each call, and `arg` lies inside one;
 * `parse` is every reference to `Parser.parse`; `value` is a Parser, declared at `type`; `member` follows its dot;
 * `impl` implements `Reader.read`.
 * One file has a BOM, CRLF, a space and an accent in its name, and a reference after an emoji on its first line.
 */
const windows = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;

export const typescript = {
  files: {
    "tsconfig.json": '{ "compilerOptions": { "strict": true, "noEmit": true, "target": "es2022", "types": [] } }',
    "lib.ts": `/** Twice the number. */
export function «use def»double(count: number): number {
  return count * 2;
}
export interface Reader {
  read(): number;
}
export class «type»Parser implements Reader {
  «impl»read(): number { return 1; }
  «parse»parse(): number { return «use call»double(1); }
}
export class Lexer {
  parse(): string { return "double"; }
}
`,
    "main.ts": `import { «use»double, Parser } from "./lib";
export function run(): number {
  const parser = new Parser();
  return «value»parser.«parse member»parse() + «use call»double(«arg»2);
}
`,
    "café au lait.ts": windows(`/* 🎉漢 */ import { «use»double } from "./lib";
export function party() { return "🎉漢字".length + «use call»double(3); }
`),
  },
  added: { "extra.ts": 'import * as lib from "./lib";\nexport const extra = lib.«use»double(4);\n' },
  main: "main.ts",
  mistake: ["double(2)", "missing(2)"],
};

export const python = {
  files: {
    "pyproject.toml": '[project]\nname = "sample"\n',
    "lib.py": `def «use def»double(count: int) -> int:
    """Twice the number."""
    return count * 2


class «type»Parser:
    def «parse»parse(self) -> int:
        return «use call»double(1)


class Lexer:
    def parse(self) -> str:
        return "double"
`,
    "main.py": `from lib import «use»double, Parser


def run() -> int:
    parser = Parser()
    return «value»parser.«parse member»parse() + «use call»double(«arg»2)
`,
    "café au lait.py": windows(`title = "🎉漢"; from lib import «use»double
def party():
    return len("🎉漢字") + «use call»double(3)
`),
  },
  added: { "extra.py": "import lib\nextra = lib.«use»double(4)\n" },
  main: "main.py",
  mistake: ["double(2)", "double(missing)"],
};

export const go = {
  files: {
    "go.mod": "module example.com/sample\n\ngo 1.21\n",
    "lib.go": `package sample

// Twice the number.
func «use def»double(count int) int { return count * 2 }

type Reader interface{ read() int }

type «type»Parser struct{}

func (p *Parser) «impl»read() int { return 1 }
func (p *Parser) «parse»parse() int { return «use call»double(1) }

type Lexer struct{}

func (l Lexer) parse() string { return "double" }
`,
    "main.go": `package sample

func run() int {
	parser := Parser{}
	return «value»parser.«parse member»parse() + «use call»double(«arg»2)
}
`,
    "café au lait.go": windows(`package sample; /* 🎉漢 */ var early = «use call»double(0)
func party() int { return len("🎉漢字") + «use call»double(3) }
`),
  },
  added: { "extra.go": "package sample\n\nvar extra = «use»double(4)\n" },
  main: "main.go",
  mistake: ["double(2)", "missing(2)"],
};

export const cpp = {
  name: "twice",
  files: {
    "lib.hpp": `#pragma once
/// Twice the number.
inline int «use def»twice(int count) { return count * 2; }
struct Reader { virtual int read() = 0; };
struct «type»Parser : Reader {
  int «impl»read() override { return 1; }
  int «parse»parse() { return «use call»twice(1); }
};
struct Lexer {
  const char *parse() { return "twice"; }
};
`,
    "main.cpp": `#include "lib.hpp"
int run() {
  Parser parser;
  return «value»parser.«parse member»parse() + «use call»twice(«arg»2);
}
`,
    "café au lait.cpp": windows(`/* 🎉漢 */ int «use»twice(int);
#include "lib.hpp"
int party() { return sizeof("🎉漢字") + «use call»twice(3); }
`),
  },
  generated: (root: string) => ({
    "compile_commands.json": JSON.stringify(
      ["main.cpp", "café au lait.cpp"].map((file) => ({ directory: root, file, arguments: ["c++", "-c", file] })),
    ),
  }),
  added: { "extra.cpp": '#include "lib.hpp"\nint extra = «use»twice(4);\n' },
  main: "main.cpp",
  mistake: ["twice(2)", "missing(2)"],
};

export const rust = {
  files: {
    "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
    "Cargo.lock": 'version = 3\n\n[[package]]\nname = "sample"\nversion = "0.1.0"\n',
    "src/lib.rs": `#[path = "café au lait.rs"]
pub mod cafe;
pub mod start;
/// Twice the number.
pub fn «use def»double(count: i32) -> i32 { count * 2 }
pub trait Reader { fn read(&self) -> i32; }
pub struct «type»Parser;
impl Reader for Parser {
    fn «impl»read(&self) -> i32 { 1 }
}
impl Parser {
    pub fn «parse»parse(&self) -> i32 { «use call»double(1) }
}
pub struct Lexer;
impl Lexer {
    pub fn parse(&self) -> &str { "double" }
}
`,
    "src/start.rs": `use crate::{«use»double, Parser};
pub fn run() -> i32 {
    let parser = Parser;
    «value»parser.«parse member»parse() + «use call»double(«arg»2)
}
`,
    "src/café au lait.rs": windows(`/* 🎉漢 */ use crate::«use»double;
pub fn party() -> i32 { "🎉漢字".len() as i32 + «use call»double(3) }
`),
  },
  added: {
    "src/extra.rs": "pub fn extra() -> i32 { crate::«use»double(4) }\n",
  },
  /** Rust builds a file only once another names it. */
  link: ["src/lib.rs", "pub mod extra;\n"],
  main: "src/start.rs",
  mistake: ["double(2)", "missing(2)"],
};
