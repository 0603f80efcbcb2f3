// One task for each skill, and a model that does each of them right at the first attempt.
import { randomUUID } from "node:crypto";
import { SHOP, testOf } from "./project.mjs";

const subtask = (id) => ({ id, prompt: `Look for the word ${id}.` });

/** Each gives a task's input. `scale` is 1 or 10. */
export const CASES = {
  "navigate-code": () => ({ operation: "workspace-symbols", query: "chunk" }),
  "answer-with-rlm": () => ({ question: "How many lines say return?", paths: ["lib"] }),
  "test-patterns": () => ({ operation: "extract", brief: true }),
  memory: (scale) => ({ operation: "store", key: randomUUID(), value: "value ".repeat(1000 * scale) }),
  sessions: (scale) => ({ operation: "list", limit: 2 * scale }),
  assist: () => ({ text: "Add tax." }),
  swarm: () => ({ text: "Look around.", subtasks: ["chunk", "parse", "throw"].map(subtask) }),
  handoff: (scale) => ({ peer: "other", peerSkill: "echo", text: "hello ".repeat(1000 * scale) }),
  "implement-story": () => ({ story: `Add tax ${randomUUID()}` }),
  plan: () => ({ text: "Add tax." }),
  code: () => ({ text: "Add tax." }),
  "write-tests": () => ({ text: "Test src/shop.js." }),
  refactor: () => ({ text: "Simplify price.", metric: "complexity" }),
  "audit-security": () => ({}),
  "tune-performance": () => ({ text: "Speed up distinct." }),
  "write-docs": () => ({ text: "Document price." }),
  "develop-feature": () => ({ text: "Add tax." }),
};

const TAX = {
  "src/shop.js": `export const tax = (total) => total / 5;\n${SHOP}`,
  "test/tax.test.js": testOf("taxes", "assert.equal(shop.tax(10), 2);"),
};
const step = {
  ...{ id: "tax", title: "Add tax", description: "A fifth.", criteria: ["Tax is a fifth"], estimate_minutes: 5 },
  files: [{ path: "src/shop.js", action: "modify" }],
};
const prices =
  "assert.deepEqual([shop.price(101, true), shop.price(100, true), shop.price(101, false)], [81, 100, 101]);";
const benchmark = `import { bench } from "vitest";
import { distinct } from "./src/shop.js";
const values = [...Array(8000).keys()];
bench("distinct", () => void distinct(values), { time: 50, warmupTime: 10 });
`;

/** By a field of the role's `submit` tool, or else by how its prompt starts. */
const ROLES = [
  ["criteria", { submit: { criteria: [{ number: 1, met: true, evidence: "its test" }], needs_test: true } }],
  ["steps", { submit: { title: "Tax", summary: "Adds tax.", steps: [step] } }],
  ["findings", { submit: { summary: "Nothing of note.", findings: [] } }],
  [
    "covers",
    {
      files: { "test/price.test.js": testOf("prices", prices) },
      submit: { summary: "Tests price.", covers: [{ file: "src/shop.js", function: "price" }] },
    },
  ],
  [
    "metric",
    {
      files: { "src/shop.js": SHOP.replace("  if (!isMember) return total;\n", "") },
      submit: { summary: "Simpler.", metric: "complexity" },
    },
  ],
  [
    "hotspots",
    {
      files: {
        "src/shop.js": SHOP.replace(/ {2}const seen[\s\S]*?length;/, "  return new Set(values).size;"),
        "shop.bench.js": benchmark,
      },
      submit: {
        summary: "A set.",
        profile: `--input-type=module -e 'import {distinct} from "./src/shop.js"; distinct([...Array(30000).keys()])'`,
        hotspots: [{ file: "src/shop.js", function: "distinct", advice: "Use a set." }],
      },
    },
  ],
  [
    "You write acceptance",
    { files: { "test/fifth.test.js": testOf("fifth", "assert.equal(shop.tax(5), 1);") }, submit: { summary: "One." } },
  ],
  ["You write doc", { files: { "src/shop.js": `/** Takes 20 off. */\n${SHOP}` } }],
];

export function script(body) {
  const { messages, tools = [] } = JSON.parse(body);
  const tool = (name) => tools.find((offered) => offered.function.name === name)?.function;
  if (tool("repl")) return [["repl", { code: "submit(String(context.count(/return/)))" }]];
  const fields = tool("submit")?.parameters.properties ?? {};
  const role = ROLES.find(([key]) => key in fields || messages[0].content.startsWith(key))?.[1];
  const { files, submit } = role ?? (tool("write") ? { files: TAX } : {});
  if (messages.at(-1).role === "tool" || !tool("grep")) return submit ? [["submit", submit]] : "Done.";
  const writes = Object.entries(files ?? {}).map(([path, content]) => ["write", { path, content }]);
  return [["grep", { pattern: "chunk" }], ["read", { path: "src/shop.js" }], ...writes];
}
