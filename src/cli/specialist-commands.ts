import type { Command } from "commander";
import { addSkillCommand, collect } from "./options.ts";

export function addSpecialistCommands(program: Command): void {
  const add = (skill: string, description: string, example: string): Command =>
    addSkillCommand(program, `${skill} [request...]`, description, [`${skill} ${example}`]).action(
      async (words, options) => (await import("./specialists.ts")).runSpecialistCommand(skill, words, options),
    );
  const PATCH = ["--diff <file>", "also save the change as a unified diff"] as const;

  add(
    "develop-feature",
    "plan, code, test and assess a feature, on a branch",
    '"Add CSV export." --approve-plan --finish-with write-docs',
  )
    .option("--approve-plan", "ask before the plan is built")
    .option(
      "--finish-with <skill>",
      "refactor, audit-security, tune-performance, write-docs or a role of yours; may be given many times",
      collect,
    )
    .option(...PATCH);
  add("plan", "plan a change as steps in dependency order", '"Add CSV export." --prd prd.json').option(
    "--prd <file>",
    "also save the plan as a PRD for ralph",
  );
  add("code", "implement one step, with proof", '"Add slugify(text)." --criterion "Spaces become dashes"')
    .option("--criterion <text>", "an acceptance criterion; may be given many times", collect)
    .option(...PATCH);
  add("write-tests", "write tests, and prove that they can fail", '"Test src/parser.rs."')
    .option("--ahead", "the code is not written yet: the tests must fail today")
    .option(...PATCH);
  add("refactor", "refactor with the tests unchanged, and print the diff", '"Split up parse()." --metric complexity')
    .option("--metric <name>", "what must fall: complexity or duplication")
    .option(...PATCH);
  add("audit-security", "audit code and dependencies", "--sarif audit.sarif --fail-on high")
    .option("--threat-model <file>", "who attacks, and what is trusted")
    .option("--patch", "also mend the findings, with tests")
    .option("--checks-only", "run the scanners alone, with no model")
    .option("--fail-on <severity>", "exit with 1 on an open finding this severe, or if a scanner did not run")
    .option("--sarif <file>", "also save the findings as SARIF")
    .option(...PATCH);
  add("tune-performance", "profile, speed up, and prove the gain", '"Speed up the lexer." --history timings.json')
    .option("--goal <goal>", "run-time (default) or compile-time")
    .option("--history <file>", "a JSON list of earlier timings; a regression exits with 1")
    .option("--checks-only", "only time the benchmarks, with no model")
    .option(...PATCH);
  add("write-docs", "write docs whose examples run", '"Write the release notes." --since v1.2.0')
    .option("--audience <who>", "such as new contributors or end users")
    .option("--since <ref>", "for release notes: a tag or commit (default: the last tag)")
    .option(...PATCH);
}
