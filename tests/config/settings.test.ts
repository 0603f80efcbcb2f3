import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import * as z from "zod";
import { loadSettings } from "../../src/config/load-settings.ts";
import { settingsSchema } from "../../src/config/settings.ts";
import { tempFolder } from "../support/temp-folder.ts";

function load(text, sources = {}) {
  const folder = tempFolder({ "config.toml": text });
  return { folder, ...loadSettings({ config: join(folder, "config.toml"), env: {}, cwd: "/elsewhere", ...sources }) };
}

test("a mistake names the file, the key and the nearest valid key", () => {
  expect(() => load("[worker]\nconcurency = 2")).toThrow(
    /config\.toml:\nworker\.concurency: unknown key.*"worker\.concurrency"/,
  );
  expect(() => load('[workspaces.app]\nPath = "."')).toThrow('"workspaces.app.path"');
  expect(() => load('server.port = "80"')).toThrow(/server\.port: .*expected number/);
});

test("broken TOML is placed, without quoting the line", () => {
  expect(() => load('model = "a/b"\ntoken = sk-secret')).toThrow(/^(?!.*sk-secret).*config\.toml:2:/s);
});

test.each([
  ['[worker]\nconcurrency = 2\nmodel = "a/b"', "worker.model: unknown key. It belongs at the top"],
  ['[providers.mine]\napi_key = "sk-secret"', "Secrets never go in this file"],
  ["model = “a/b”", "curly quotes"],
  ['model =\u00a0"a/b"', "no-break space"],
  ['model = "a/b"\rlog_level = "warn"', "CR alone"],
  ['```toml\nmodel = "a/b"\n```', "Markdown fence"],
  ['data_dir = "C:\\Users"', "single quotes"],
])("the slip in %j is named", (text, advice) => {
  expect(() => load(text)).toThrow(advice);
});

test("a BOM and CRLF read like a clean file, and UTF-16 is named", () => {
  expect(load("\uFEFF[worker]\r\nconcurrency = 2\r\n").worker.concurrency).toBe(2);
  expect(() => load(Buffer.from("\uFEFFmodel = 1", "utf16le"))).toThrow("not UTF-8");
});

test("flags beat the environment, which beats the file, and each has its own base for paths", () => {
  const text = 'data_dir = "file"';
  const fromFile = load(text);
  expect(fromFile.data_dir).toBe(join(fromFile.folder, "file"));
  expect(load(text, { env: { CODETETHER_DATA_DIR: "env" } }).data_dir).toBe("/elsewhere/env");
  expect(load(text, { env: { CODETETHER_DATA_DIR: "env" }, dataDir: "flag" }).data_dir).toBe("/elsewhere/flag");
});

test("a workspace's own settings file is never read, and with none configured the current folder is the workspace", () => {
  const cwd = tempFolder({ "config.toml": "nonsense", "codetether/config.toml": "nonsense" });
  const settings = loadSettings({ env: { HOME: tempFolder() }, cwd });
  expect([settings.file, Object.values(settings.workspaces).map(({ path }) => path)]).toEqual([undefined, [cwd]]);
});

test("the annotated example is valid, and shows every key", () => {
  const example = readFileSync(new URL("../../config/config.example.toml", import.meta.url), "utf8").replace(
    /^#(?=\S)/gm,
    "",
  );
  load(example);
  const unshown = (schema, values, path) => {
    const tables = values.flat().filter((value) => typeof value === "object");
    const { properties = {}, additionalProperties, items, anyOf, oneOf } = schema;
    return [
      ...Object.entries(properties).flatMap(([key, inner]) => {
        const found = tables.flatMap((table) => (key in table ? [table[key]] : []));
        return found.length > 0 ? unshown(inner, found, `${path}${key}.`) : [path + key];
      }),
      ...(additionalProperties ? unshown(additionalProperties, tables.flatMap(Object.values), `${path}*.`) : []),
      ...[items ?? [], anyOf ?? oneOf ?? []].flat().flatMap((inner) => unshown(inner, values, path)),
    ];
  };
  expect(
    unshown(z.toJSONSchema(settingsSchema(z.string()), { io: "input", unrepresentable: "any" }), [parse(example)], ""),
  ).toEqual([]);
});
