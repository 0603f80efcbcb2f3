import * as read from "./reports.ts";
import { type Toolchain, tool } from "./toolchain.ts";

const CLIPPY_RULES = [
  ...["undocumented_unsafe_blocks", "not_unsafe_ptr_arg_deref", "uninit_assumed_init", "uninit_vec", "mem_forget"],
  ...["transmute_ptr_to_ref", "unsound_collection_transmute", "cast_ptr_alignment", "cast_slice_different_sizes"],
  ...["suspicious_command_arg_space", "permissions_set_readonly_false", "non_octal_unix_permissions"],
  ...["join_absolute_paths", "invisible_characters"],
].map((rule) => `-W clippy::${rule}`);
const CARGO_BENCH = `read -r bench filter <<<"$TARGET"; cargo bench --bench "\${bench:-*}"`;
/** A benchmark's own settings beat the times and sizes here. Plots, and comparing with the last round, can take minutes. */
const CRITERION =
  "--output-format bencher --noplot --discard-baseline --warm-up-time 0.3 --measurement-time 0.7 --sample-size 10 --nresamples 1000";

export const cargo: Toolchain = {
  name: "Cargo",
  manifests: ["Cargo.toml"],
  sources: /\.rs$/,
  testing:
    "Unit tests go in a #[cfg(test)] module and integration tests in tests/. For snapshots use insta, if the project has it: write them with `INSTA_UPDATE=always cargo test`, then read them.",
  coverage: ({ testCommand }) =>
    tool(
      "cargo llvm-cov",
      "cargo install cargo-llvm-cov && rustup component add llvm-tools",
      // Without rustup's component, an LLVM on the PATH will do.
      `ls "$(rustc --print target-libdir)/../bin/llvm-cov" || export LLVM_COV=$(command -v llvm-cov) LLVM_PROFDATA=$(command -v llvm-profdata)
      cargo llvm-cov --lcov --output-path "$REPORT" ${/^cargo test\b([^;&|]*)$/.exec(testCommand)?.[1] ?? "--workspace"}`,
      read.lcov,
    ),
  similarity: tool(
    "similarity-rs",
    "cargo install similarity-rs",
    'similarity-rs --skip-test . >"$REPORT"',
    read.similarity,
  ),
  advisories: (source) =>
    tool(
      "cargo audit",
      "cargo install cargo-audit",
      `cargo-audit audit --json ${source ? (source.startsWith("/") ? '--no-fetch --db "$SOURCE"' : '--url "$SOURCE"') : ""} >"$REPORT"`,
      read.cargoAudit,
    ),
  securityLint: tool(
    "cargo clippy",
    "rustup component add clippy",
    `cargo clippy --workspace --message-format json -- --cap-lints warn ${CLIPPY_RULES.join(" ")} >"$REPORT"`,
    (text) => read.clippy(text, (rule) => CLIPPY_RULES.includes(`-W ${rule}`)),
    "cargo clippy --version",
  ),
  benchmarking:
    "A criterion benchmark in benches/, with its [[bench]] entry. Its target is that entry's name, and then, to run only some of it, a space and a filter.",
  benchmarkBuild: `${CARGO_BENCH} --no-run`,
  benchmark: tool(
    "criterion",
    "add criterion to [dev-dependencies]",
    `${CARGO_BENCH} -- ${CRITERION} \${filter:+"$filter"} >"$REPORT"`,
    read.bencher,
    "command -v cargo",
  ),
  profiling: "cargo's arguments, such as `run --release -- input.txt` or `bench --bench NAME -- --profile-time 2`",
  profile: tool(
    "perf",
    "install perf (Debian: linux-perf), with kernel.perf_event_paranoid at 2 or less",
    // The first run compiles, so that the second shows only the program.
    `eval "cargo $TARGET" && eval "perf record -q -e cpu-clock:u -F 997 -o '$OUT/perf.data' cargo $TARGET" &&
    perf report -i "$OUT/perf.data" --stdio --no-children --sort symbol >"$REPORT"`,
    read.percentTable,
  ),
  cleanBuild: 'CARGO_TARGET_DIR="$OUT/target" cargo build --workspace',
  buildProfile: tool(
    "cargo build --timings",
    "install Rust",
    'CARGO_TARGET_DIR="$OUT/target" cargo build --workspace --timings && cp "$OUT/target/cargo-timings/cargo-timing.html" "$REPORT"',
    read.cargoTimings,
    "command -v cargo",
  ),
  docsBuild: () => ({
    name: "cargo doc",
    fix: "install Rust",
    probe: "command -v rustdoc",
    command: "cargo doc --workspace --no-deps",
  }),
};
