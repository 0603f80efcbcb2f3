import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gitRepo } from "../support/git-repo.ts";
import { marked, navigationIn, positions, processesIn, signalAll } from "../support/navigation.ts";
import { writeFiles } from "../support/temp-folder.ts";

const FOLDER = "my projé";

/** What every server must do. `lacks` lists the operations that it must say it can't. */
export function serverSuite(server: string, project, lacks: string[] = []) {
  const name = project.name ?? "double";
  const { files, at } = marked(project.files);

  async function start() {
    const repo = gitRepo({});
    const root = join(repo.root, FOLDER);
    writeFiles(root, { ...files, ...project.generated?.(root) });
    repo.commit({});
    const navigation = await navigationIn(root, { navigation: { prefer: [server] } });
    const places = async (input: object) => {
      const answer = await navigation.ask(input);
      expect(answer, answer.text).toMatchObject({ completeness: "complete" });
      return positions(answer.locations);
    };
    return {
      ...navigation,
      ...repo,
      root,
      places,
      references: () => places({ operation: "references", symbol: name }),
    };
  }

  describe(server, { timeout: 120_000 }, () => {
    test("the first answer is complete, every operation is right, and the checkout is left as it was", async () => {
      const { ask, places, references, git, root, languageServers } = await start();
      expect(await references()).toEqual(positions(at("use")));

      const check = async (operation: string, verify: (input: object) => Promise<void>, input: object) =>
        lacks.includes(operation)
          ? expect(ask({ operation, ...input })).rejects.toThrow(`${server} does not support ${operation}`)
          : verify({ operation, ...input });
      const finds = (tag: string) => async (input: object) =>
        expect.soft(await places(input), JSON.stringify(input)).toEqual(positions(at(tag)));

      for (const call of at("call")) await check("definition", finds("def"), call);
      for (const use of at("use")) await check("references", finds("use"), use);
      await check("definition", finds("def"), { symbol: name });
      await check("references", finds("use"), { ...at("def")[0], column: undefined });
      await check("references", finds("parse"), { symbol: "Parser.parse" });
      await check("type-definition", finds("type"), at("value")[0]);
      await check("implementations", finds("impl"), { symbol: at("impl")[0] ? "Reader::read" : "Parser" });
      await check("callers", finds("call"), { symbol: name });
      await check("callees", finds("def"), { symbol: "Parser.parse" });

      const ambiguous = await ask({ operation: "references", symbol: "parse" });
      expect.soft(ambiguous.candidates?.map((place) => place.name)).toEqual(["Parser.parse", "Lexer.parse"]);
      expect.soft((await ask({ operation: "hover", ...at("call")[0] })).hover).toContain("Twice the number.");
      const { completions } = await ask({ operation: "completion", ...at("member")[0] });
      expect.soft(completions.map(({ label }) => /\w+/.exec(label)?.[0])).toContain("parse");
      const { signatures } = await ask({ operation: "signature-help", ...at("arg")[0] });
      expect.soft(signatures[0]?.activeParameter).toContain("count");
      const outline = await ask({ operation: "document-symbols", file: at("def")[0].file });
      expect.soft(outline.locations).toContainEqual(expect.objectContaining({ name, ...at("def")[0] }));
      expect.soft(await places({ operation: "workspace-symbols", query: "lexe" })).toHaveLength(1);

      expect(git("status", "--porcelain", "--ignored")).toBe("");
      const { diff } = await ask({ operation: "rename", symbol: name, newName: "renamed" });
      execFileSync("git", ["apply", `--directory=${FOLDER}`], { cwd: join(root, ".."), input: diff, stdio: "pipe" });
      for (const [file, text] of Object.entries(project.files)) {
        const expected = text.replace(/«use[\w ]*»\w+/g, "renamed").replace(/«[\w ]+»/g, "");
        expect.soft(readFileSync(join(root, file), "utf8")).toBe(expected);
      }

      await languageServers.close();
      await expect.poll(() => processesIn(root)).toEqual([]);
    });

    test("it keeps in step with files that are changed, added, deleted and checked out", async () => {
      const { references, root, git, commit } = await start();
      expect(await references()).toEqual(positions(at("use")));

      const moved = { ...project.files, [project.main]: `\n\n${project.files[project.main]}` };
      writeFiles(root, { [project.main]: marked(moved).files[project.main] });
      expect(await references()).toEqual(positions(marked(moved).at("use")));

      writeFiles(root, marked(project.added).files);
      if (project.link) appendFileSync(join(root, project.link[0]), project.link[1]);
      const withAdded = positions(marked({ ...moved, ...project.added }).at("use"));
      expect(await references()).toEqual(withAdded);

      commit({});
      git("checkout", "-q", "HEAD~");
      expect(await references()).toEqual(positions(at("use")));
      git("checkout", "-q", "main");
      expect(await references()).toEqual(withAdded);
      rmSync(join(root, Object.keys(project.added)[0]));
      expect(await references()).toEqual(positions(marked(moved).at("use")));
    });

    test("diagnostics follow each edit, and a killed server is replaced unseen", async () => {
      const { ask, references, root, workspace, languageServers } = await start();
      const errors = async () =>
        (await ask({ operation: "diagnostics", file: project.main })).diagnostics.filter((d) => d.severity === "error");
      expect(await errors()).toEqual([]);

      const report = await languageServers.beforeEdit(workspace, join(root, project.main));
      writeFiles(root, { [project.main]: files[project.main].replace(...project.mistake) });
      expect(await report()).toMatch(new RegExp(`${project.main}:${at("arg")[0].line}:\\d+: error: .*missing`));
      writeFiles(root, { [project.main]: files[project.main] });
      expect(await errors()).toEqual([]);

      expect(processesIn(root)).not.toEqual([]);
      signalAll(processesIn(root), "SIGKILL");
      expect(await references()).toEqual(positions(at("use")));
    });
  });
}
