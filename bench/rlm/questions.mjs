// Fifty seeded questions, ten of each kind. Every answer is computed from the data that the input was written from.
import { generated, logRecord, MB, paragraph, SERVICES, seeded, textOf } from "./inputs.mjs";

const TEXT = { type: "string" };
const INTEGER = { type: "integer" };
const NAMES = ["Aldren", "Brisco", "Calloway", "Dunmore", "Elwick", "Farrow", "Galt", "Hollis", "Ingram", "Jessop"];
const TOWNS = ["Tarnby", "Oskel", "Vimmer", "Quarn", "Ludwell", "Marrick", "Norbeck", "Pellam", "Rudge", "Selwyn"];

function shuffled(random, items) {
  return items
    .map((item) => [random.next(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}

/** Two megabytes of prose, with each fact in a paragraph somewhere. */
function hiding(random, facts) {
  const paragraphs = generated(paragraph, 2 * MB, random);
  for (const fact of facts) paragraphs.splice(random.below(paragraphs.length), 0, { text: `${fact}\n\n` });
  return { "archive.md": textOf(paragraphs) };
}

function needle(random) {
  const codes = TOWNS.map((town) => ({ town, old: random.hex(), code: random.hex() }));
  const facts = codes.flatMap(({ town, old, code }) => [
    `Until last spring the depot at ${town} was opened with ${old}.`,
    `Nowadays a visitor to the ${town} depot must key in ${code}.`,
  ]);
  const { town, code } = random.pick(codes);
  return {
    files: hiding(random, facts),
    question: `What is the current door code in ${town}? Give only the code.`,
    schema: TEXT,
    answer: code,
  };
}

function multiHop(random) {
  const towns = shuffled(random, TOWNS);
  const chains = shuffled(random, NAMES).map((name, index) => ({
    name,
    town: towns[index],
    ship: `S-${random.hex()}`,
    crates: 100 + random.below(900),
  }));
  const facts = chains.flatMap(({ name, town, ship, crates }) => [
    `${name} was made master of the vessel ${ship}.`,
    `The vessel ${ship} has its berth at ${town}.`,
    `The warehouse at ${town} holds ${crates} crates.`,
  ]);
  const { name, crates } = random.pick(chains);
  return {
    files: hiding(random, facts),
    question: `How many crates are stored in the home port of ${name}'s ship?`,
    schema: INTEGER,
    answer: crates,
  };
}

function count(random, index) {
  const records = generated(logRecord, 10 * MB, random);
  const service = random.pick(SERVICES);
  const own = records.filter((record) => record.service === service);
  const errors = own.filter(({ level }) => level === "ERROR");
  const [question, answer] = [
    [`How many errors did the ${service} service log?`, errors.length],
    [`How many requests to ${service} took more than two seconds?`, own.filter(({ ms }) => ms > 2000).length],
    [`How many different users met an error in ${service}?`, new Set(errors.map(({ user }) => user)).size],
    [
      `How many milliseconds in all did ${service} spend on requests that ended in 503?`,
      errors.reduce((sum, { status, ms }) => sum + (status === 503 ? ms : 0), 0),
    ],
    [
      `How many requests did ${service} handle from 05:00 up to 06:00 UTC?`,
      own.filter(({ time }) => time.includes("T05:")).length,
    ],
  ][index % 5];
  return { files: { "service.log": textOf(records) }, question, schema: INTEGER, answer };
}

/** No ticket names its topic, so a search for the topic's word finds nothing. */
const TICKETS = {
  billing: [
    "I was charged twice for the @",
    "The price of the @ on my statement is too high",
    "You took money for a @ that I had cancelled",
    "The tax on my @ was added two times",
  ],
  delivery: [
    "My @ has still not turned up",
    "The courier left the @ at the wrong house",
    "Tracking has shown my @ in the same depot for a week",
    "Nobody rang, and the @ went back to the sender",
  ],
  "a faulty product": [
    "The @ stopped working after a day",
    "My new @ will not switch on",
    "Smoke came out of the @",
    "The @ rattles and then cuts out",
  ],
  "signing in": [
    "My password is refused, so I can't review the @",
    "I am locked out of the profile that lists my @",
    "The reset link expired before I could look up the @",
    "The one-time code never works when I go to register the @",
  ],
};
const THINGS = ["kettle", "lamp", "printer", "drill", "heater", "blender", "radio", "fan"];
const OPENINGS = ["", "Hello. ", "This is my second message. ", "Please help. ", "Good morning. "];
const REGIONS = ["north", "south", "east", "west"];

function classify(random) {
  const tickets = Array.from({ length: 4000 }, (_, id) => {
    const topic = random.pick(Object.keys(TICKETS));
    const text = `${random.pick(OPENINGS)}${random.pick(TICKETS[topic]).replace("@", random.pick(THINGS))}.`;
    return { id, topic, region: random.pick(REGIONS), text };
  });
  const { topic, region } = random.pick(tickets);
  return {
    files: { "tickets.jsonl": tickets.map(({ topic: _, ...shown }) => `${JSON.stringify(shown)}\n`).join("") },
    question: `Each ticket is about one of: ${Object.keys(TICKETS).join(", ")}. How many from the ${region} are about ${topic}?`,
    schema: INTEGER,
    answer: tickets.filter((ticket) => ticket.topic === topic && ticket.region === region).length,
  };
}

/** Each module calls the one before it in its chain under an alias, and mentions another only in a comment. */
function code(random, index) {
  const modules = [];
  for (let id = 0; id < 1500; id++) {
    const base = id < 20 ? undefined : modules[random.below(Math.min(id, 300))];
    const step = 1 + random.below(99);
    modules.push({ id, base, step, name: `rate${random.hex()}`, value: step + (base?.value ?? 0) });
  }
  const source = ({ base, step, name }) =>
    `${base ? `import { ${base.name} as inner } from "./m${base.id}.js";\n\n` : ""}// Once computed by ${random.pick(modules).name}().\n` +
    `export function ${name}() {\n  return ${base ? "inner() + " : ""}${step};\n}\n`;
  const target = random.pick(modules.slice(300));
  const [question, answer] =
    index % 2
      ? [`What does ${target.name}() return?`, target.value]
      : [
          `How many functions call ${target.base.name} directly?`,
          modules.filter(({ base }) => base === target.base).length,
        ];
  return {
    files: Object.fromEntries(modules.map((module) => [`m${module.id}.js`, source(module)])),
    question,
    schema: INTEGER,
    answer,
  };
}

export const KINDS = { needle, "multi-hop": multiHop, count, classify, code };

export function* questions(kinds = Object.keys(KINDS), seed = 1) {
  for (const kind of kinds) {
    const first = seed * 1000 + Object.keys(KINDS).indexOf(kind) * 10;
    for (let index = 0; index < 10; index++)
      yield { kind, id: `${kind}-${index + 1}`, ...KINDS[kind](seeded(first + index), index) };
  }
}
