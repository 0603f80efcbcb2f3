export type Fields = Record<string, unknown>;

/** An object in the worker's own dialect, with the key that each field had in the file. */
export interface Renamed {
  fields: Fields;
  keys: Record<string, string>;
  /** The fields that the worker has no name for. */
  rest: Fields;
}

type Dialect = Record<string, { also?: string; read?(value: unknown): unknown; merges?: true }>;

const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const plainKey = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, "");

export const DONE =
  /^(true|yes|complete|completed|done|pass|passed|passing|closed|finished|implemented|merged|verified)$/i;
export const SET_ASIDE = /^(cancell?ed|skip|skipped|won'?t.?(fix|do)|deferred|dropped|obsolete)$/i;

const PRIORITY_WORDS = [/critical|highest|urgent|blocker/i, /high|must/i, /med|normal|should/i, /low|could|nice/i];

const asText = (value: unknown): unknown => (typeof value === "number" ? String(value) : value);
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]).filter((item) => item !== "");
const asProse = (value: unknown): unknown =>
  Array.isArray(value) ? value.map(asSentence).join("\n") : asSentence(value);
const asSentences = (value: unknown): unknown[] => asList(value).map(asSentence);

function asSentence(value: unknown): unknown {
  if (!isObject(value)) return asText(value);
  return (
    [value.text, value.description, value.criterion].find((text) => typeof text === "string") ?? JSON.stringify(value)
  );
}

function asPriority(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const number = /^\s*p?(-?\d+(\.\d+)?)/i.exec(value)?.[1];
  const rank = PRIORITY_WORDS.findIndex((words) => words.test(value));
  return number ? Number(number) : rank >= 0 ? rank : value;
}

const STEP: Dialect = {
  type: { read: (type) => (typeof type === "string" ? plainKey(type).replace("fileexists", "file_exists") : type) },
  ...Object.fromEntries(
    "command cwd path glob url start method expect_status timeout_secs".split(" ").map((key) => [key, {}]),
  ),
  expect_output_contains: { read: asList },
  expect_files_glob: { read: asList },
  expect_body_contains: { read: asList },
};

function asStep(value: unknown): unknown {
  if (!isObject(value)) return value;
  const { fields } = rename(value, STEP);
  return { type: fields.url ? "url" : fields.path ? "file_exists" : "shell", ...fields };
}

const STORY: Dialect = {
  id: { also: "storyid taskid", read: asText },
  title: { also: "name summary" },
  description: { also: "story userstory scope", read: asProse },
  acceptance_criteria: { also: "criteria acceptance", read: asSentences, merges: true },
  priority: { read: asPriority },
  depends_on: { also: "dependencies blockedby", read: (ids) => asList(ids).map(asText), merges: true },
  verification_steps: { also: "testcommands", read: (steps) => asList(steps).map(asStep), merges: true },
  may_change: { read: asList, merges: true },
  passes: {
    also: "passed done completed",
    read: (value) =>
      typeof value === "string" || typeof value === "number" ? value === 1 || DONE.test(String(value)) : value,
  },
  status: {},
};

/** The original writes `null` or "" for a gate that is not set. A list of commands names each gate after itself. */
function asGates(value: unknown): unknown {
  if (typeof value !== "object") return asGates([value]);
  const entries = Array.isArray(value)
    ? value.map((command) => [String(command), command])
    : Object.entries(value ?? {});
  return Object.fromEntries(entries.filter(([, command]) => command && String(command).trim()));
}

const PRD: Dialect = {
  project: { also: "projectname", read: (name) => (isObject(name) ? name.name : asText(name)) },
  feature: { also: "name title", read: (name) => (isObject(name) ? name.name : asText(name)) },
  description: { also: "projectdescription", read: asProse },
  branch_name: { also: "branch" },
  technical_requirements: { read: asSentences, merges: true },
  quality_checks: { also: "qualitygates gates", read: asGates },
};

export const STORY_LISTS = ["userstories", "stories", "tasks"];

export const renameStory = (story: Fields): Renamed => rename(story, STORY);
export const renamePrd = (prd: Fields): Renamed => rename(prd, PRD);

function rename(given: Fields, dialect: Dialect): Renamed {
  const rest = new Map(Object.entries(given));
  const renamed: Omit<Renamed, "rest"> = { fields: {}, keys: {} };
  for (const [field, { also = "", read = (value: unknown) => value, merges }] of Object.entries(dialect)) {
    const names = [plainKey(field), ...also.split(" ").filter(Boolean)];
    for (const key of names.flatMap((name) => [...rest.keys()].filter((each) => plainKey(each) === name))) {
      const earlier = renamed.fields[field];
      if (earlier !== undefined && !merges) break;
      const value = rest.get(key);
      rest.delete(key);
      if (earlier === undefined) renamed.keys[field] = key;
      if (value !== null && value !== "") renamed.fields[field] = earlier ? [earlier, read(value)].flat() : read(value);
    }
  }
  return { ...renamed, rest: Object.fromEntries(rest) };
}
