import { symlinkSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { attempts, containing, specialistRig } from "../support/specialists.ts";
import { cargo, edited, go, npm, python } from "./projects.ts";

const env = { PATH: resolve(".tools/python/bin") + delimiter + process.env.PATH };
const SLOW = { timeout: 600_000 };
const criterion =
  '\n[dev-dependencies]\ncriterion = { version = "0.5", default-features = false }\n\n[[bench]]\nname = "distinct"\nharness = false\n\n[profile.release]\nopt-level = 0\n';

const ROWS = {
  npm: {
    project: npm,
    profile: `--input-type=module -e 'import {distinct} from "./src/shop.js"; distinct([...Array(30000).keys()])'`,
    benchmark: {
      "shop.bench.js":
        'import { bench } from "vitest";\nimport { distinct } from "./src/shop.js";\nconst values = [...Array(8000).keys()];\nbench("distinct", () => void distinct(values), { time: 50, warmupTime: 10 });\n',
    },
  },
  cargo: {
    project: {
      ...cargo,
      files: {
        ...cargo.files,
        "Cargo.toml": cargo.files["Cargo.toml"] + criterion,
        "benches/distinct.rs": "fn main() {}\n",
      },
    },
    // This gate saves a third build of criterion.
    workspace: { setup: "cargo fetch", gates: { test: "rustc --test src/lib.rs -o ~/tests && ~/tests" } },
    target: "distinct ^dist",
    profile: "bench --bench distinct -- --profile-time 1 ^dist",
    benchmark: {
      "benches/distinct.rs":
        'use criterion::*;\nfn run(c: &mut Criterion) {\n    let values: Vec<u64> = (0..5000).collect();\n    c.bench_function("distinct", |b| b.iter(|| shop::distinct(black_box(&values))));\n    c.bench_function("other", |_| panic!());\n}\ncriterion_group!(all, run);\ncriterion_main!(all);\n',
    },
  },
  python: {
    project: python,
    profile: "-m timeit -n 3 -s 'import shop' 'shop.distinct(range(2000))'",
    benchmark: {
      "tests/test_speed.py": "import shop\n\n\ndef test_speed(benchmark):\n    benchmark(shop.distinct, range(1000))\n",
    },
  },
  go: {
    project: go,
    profile: "-bench . .",
    benchmark: {
      "speed_test.go":
        'package shop\n\nimport "testing"\n\nfunc BenchmarkDistinct(b *testing.B) {\n\tvalues := make([]int, 20000)\n\tfor i := range values {\n\t\tvalues[i] = i\n\t}\n\tfor range b.N {\n\t\tdistinct(values)\n\t}\n}\n',
    },
  },
};

async function rigFor(id, script, settings = {}, more = {}) {
  const { project, workspace = {} } = ROWS[id];
  const { "Cargo.lock": _, ...files } = project.files;
  const rig = await specialistRig(
    { ...files, ".gitignore": `${files[".gitignore"] ?? ""}Cargo.lock\n`, ...more },
    script,
    { ...settings, workspaces: { app: workspace } },
    env,
  );
  if (id === "npm") symlinkSync(resolve("node_modules"), join(rig.root, "node_modules"));
  return rig;
}

const claim = (id, name = "distinct") => ({
  summary: "Ten times as fast.",
  profile: ROWS[id].profile,
  benchmark: ROWS[id].target,
  hotspots: [{ file: ROWS[id].project.file, function: name, advice: "Use a set." }],
});

test.for(Object.keys(ROWS))(
  "%s: a real gain is kept, after a hotspot that does not exist and a broken patch",
  SLOW,
  async (id) => {
    const { project, benchmark } = ROWS[id];
    const script = attempts(
      { submit: claim(id, "ghost") },
      { files: { ...benchmark, ...edited(project, project.broken) }, submit: claim(id) },
      { files: edited(project, project.faster), submit: claim(id) },
    );
    const rig = await rigFor(id, script);
    const { data, text } = await rig.passing({ skill: "tune-performance" });
    expect(rig.refusals()).toEqual(containing("defines no function ghost", "failed on a clean checkout"));
    expect(data, text).toMatchObject({
      patch: "kept",
      benchmarks: [{ verdict: "faster" }],
      profile: { status: "ran" },
    });
    expect(data.benchmarks[0].samples.before).toHaveLength(6);
    expect(data.files).toContain(project.file);
  },
);

test("a patch that claims a gain and has none is dropped", SLOW, async () => {
  const slower = edited(npm, ["return seen.length", "return seen.filter((value) => seen.includes(value)).length"]);
  const rig = await rigFor("npm", attempts({ files: { ...ROWS.npm.benchmark, ...slower }, submit: claim("npm") }), {
    implement: { max_attempts: 1 },
  });
  const { data, text } = await rig.passing({ skill: "tune-performance" });
  expect(data).toMatchObject({ patch: "dropped", branch: null, files: [] });
  expect(data.hotspots[0].percent).toBeGreaterThan(0);
  expect(text).not.toContain("Ten times");
});

test("finding nothing to mend needs no benchmark", async () => {
  const rig = await rigFor("npm", attempts({ submit: { summary: "Nothing to gain.", hotspots: [] } }));
  expect((await rig.passing({ skill: "tune-performance" })).data).toMatchObject({ patch: "none", timings: [] });
});

test("compile time is profiled by crate, and a regression against the history fails the task", SLOW, async () => {
  const rig = await specialistRig(cargo.files, attempts({ submit: { summary: "Nothing to gain.", hotspots: [] } }));
  const task = await rig.send({
    skill: "tune-performance",
    goal: "compile-time",
    history: [{ name: "clean build", value: 1, unit: "us" }],
  });
  expect(task).toMatchObject({ state: "FAILED", reason: "Slower than the history: clean build." });
  expect(task.data.profile.value).toEqual([{ name: "shop", percent: 100 }]);
});
