import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readFileSync, renameSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { gitRepo } from "../support/git-repo.ts";
import { asking, rlmRig } from "../support/rlm.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

const NAMES = "context.files().map((part) => part.file)";
const TEXTS = "Object.fromEntries(context.files().map((part) => [part.file, part.text]))";

test("a folder leaves out what git ignores, secrets and links, and says which binaries it skipped", async () => {
  const { root } = gitRepo({
    ".gitignore": "logs/\n",
    "src/a.ts": "a",
    "src/deep/b.ts": "b",
    "src/[id].ts": "c",
    "logo.png": randomBytes(5000).fill(0, 0, 4),
  });
  writeFiles(root, { ".env": "KEY=secret", "logs/app.log": "line" });
  symlinkSync(join(tempFolder({ outside: "secret" }), "outside"), join(root, "link"));
  const { run, value } = await rlmRig({}, { root });

  const whole = await run(`submit(${NAMES})`);
  expect(whole.data.answer).toEqual([".gitignore", "src/[id].ts", "src/a.ts", "src/deep/b.ts"]);
  expect(whole.data.input.skipped).toEqual({ count: 1, files: [{ file: "logo.png", reason: "binary" }] });
  expect(whole.text).toContain("Skipped 1 file: logo.png (binary).");
  expect(await value(NAMES, { paths: ["logs", "src/*/*.ts", "./src/deep/b.ts", "src/[id].ts"] })).toEqual([
    "logs/app.log",
    "src/deep/b.ts",
    "src/[id].ts",
  ]);

  const refusals = {
    ".env": /secrets/,
    ".git": /secrets/,
    link: /outside the workspace/,
    "../*": /outside the workspace/,
    "gone.log": /does not exist/,
    "*.py": /no files/,
    "logo.png": /no text.*binary/,
  };
  for (const [path, reason] of Object.entries(refusals)) {
    expect(await run("submit(1)", { paths: [path] }), path).toMatchObject({
      state: "REJECTED",
      reason: expect.stringMatching(reason),
    });
  }
});

test("gzip, byte order marks, UTF-16, CR line ends, NULs and invalid UTF-8 all read as text", async () => {
  const utf16 = Buffer.from("\ufeffcafé\r\n", "utf16le");
  const files = {
    "a.log.gz": Buffer.concat([gzipSync("one\n"), gzipSync("two\n")]),
    "bom.csv": "\ufeffid\n",
    "little.txt": utf16,
    "big.txt.gz": gzipSync(Buffer.from(utf16).swap16()),
    "mac.log": "one\rtwo\r",
    "progress.log": "1%\r2%\ndone\n",
    "nul.log": "a\0b\n",
    "latin.log": Buffer.from("caf\xe9 ERROR\n", "latin1"),
  };
  const { value, run } = await rlmRig({ ...files, "cut.gz": gzipSync("text".repeat(1000)).subarray(0, 30) });
  expect(await value(TEXTS, { paths: Object.keys(files) })).toEqual({
    "a.log.gz": "one\ntwo\n",
    "bom.csv": "id\n",
    "little.txt": "café\r\n",
    "big.txt.gz": "café\r\n",
    "mac.log": "one\ntwo\n",
    "progress.log": "1%\r2%\ndone\n",
    "nul.log": "a\0b\n",
    "latin.log": "caf\ufffd ERROR\n",
  });
  expect((await run("submit(1)", { paths: ["cut.gz"] })).reason).toMatch(/cut.gz can't be read: unexpected end/);
});

test("input past the limit is refused before any model is asked", async () => {
  const files = { "huge.log": "", "bomb.gz": gzipSync("line\n".repeat(500_000)) };
  const { run, root, model } = await rlmRig(files, { settings: { rlm: { max_input_mb: 1 } } });
  truncateSync(join(root, "huge.log"), 9 * 2 ** 30);
  for (const path of Object.keys(files)) {
    expect(await run("submit(1)", { paths: [path] })).toMatchObject({
      state: "REJECTED",
      reason: expect.stringMatching(/over the limit of 1 MB.*max_input_mb/),
    });
  }
  expect(model.requests).toEqual([]);
});

test("inline parts and earlier tasks' artifacts are input, and a large part stays out of the log", async () => {
  const { run, send, dataDir, model } = await rlmRig({ "unasked.txt": "x" });
  const earlier = await run('submit("forty-two")');
  const large = "a line that is never logged\n".repeat(80_000);
  const parts = [
    { text: "note" },
    { raw: gzipSync("zipped").toString("base64"), filename: "a.gz" },
    { data: { a: 1 }, filename: "a.gz" },
    { text: large },
  ];
  const code = `submit([${NAMES}, context.count(/never logged|zipped|^forty-two|"a": 1/)])`;
  const task = await run(code, {}, parts, { referenceTaskIds: [earlier.id] });
  expect(task.data.answer).toEqual([
    ["part-1", "a.gz", "a.gz (3)", "part-4", `${earlier.id}/result`, `${earlier.id}/result.json`],
    80_003,
  ]);
  const logged = ["codetether.db", "codetether.db-wal"]
    .map((file) => readFileSync(join(dataDir, file), "latin1"))
    .join("");
  expect(logged.split("never logged").length).toBeLessThan(1000);
  expect(model.requests.at(-1).raw.length).toBeLessThan(10_000);

  const plain = await send([{ text: asking(`submit(${TEXTS})`).question }, { text: "material" }], {
    metadata: { skill: "answer-with-rlm" },
  });
  expect(Object.values(plain.data.answer)).toEqual(["material"]);
});

test("a file's URL is fetched only where the address guard allows", async () => {
  const server = createServer((request, response) =>
    response.writeHead(request.url === "/gone" ? 404 : 200).end("served"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const guarded = await rlmRig({ "own.txt": "x" });
  expect((await guarded.run("submit(1)", {}, [{ url }])).reason).toMatch(/private or reserved/);
  expect((await guarded.run("submit(1)", {}, [{ url: `file://${guarded.root}/own.txt` }])).reason).toMatch(
    /not an http/,
  );
  const { value, run } = await rlmRig({}, { settings: { fetch: { allow: ["127.0.0.1"] } } });
  expect(await value(TEXTS, {}, [{ url: `${url}/logs/app.log?signature=1` }])).toEqual({ "app.log": "served" });
  expect((await run("submit(1)", {}, [{ url: `${url}/gone` }])).reason).toMatch(/answered 404/);
});

test("a log that grows is read as it was, and one that is rotated away gives an error, not a count", async () => {
  const changes = [
    (log: string) => appendFileSync(log, "line\n"),
    (log: string) => {
      writeFileSync(`${log}.new`, "other\n".repeat(200_000));
      renameSync(`${log}.new`, log);
    },
  ];
  const sub = () => String(changes.shift()(join(root, "a.log")));
  const { outputs, root } = await rlmRig({ "a.log": "line\n".repeat(100_000), "b.log": "-".repeat(300_000) }, { sub });
  const counts = await outputs(["await llm('grow'); context.count()", "await llm('rotate'); context.count()"]);
  expect(counts).toEqual(["100001", expect.stringContaining("a.log was replaced")]);
});
