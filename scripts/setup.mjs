// Brings a clone to a runnable state: dependencies, the build and the sandbox. Each step runs only when it is stale.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const BUBBLEWRAP = ".tools/bin/bwrap";
const INSTALL_LINES = {
  "apt-get": "apt-get install bubblewrap",
  dnf: "dnf install bubblewrap",
  pacman: "pacman -S bubblewrap",
  zypper: "zypper install bubblewrap",
  apk: "apk add bubblewrap",
};

const isInstalled = (program) => !spawnSync(program, ["--version"]).error;
const run = (program, ...args) => execFileSync(program, args, { stdio: ["ignore", process.stderr, process.stderr] });

const contentOf = (file) => (existsSync(file) ? readFileSync(file, "utf8") : undefined);

/** Goes by npm's own record of what it installed, so an install by hand counts too. */
function hasDependencies(lock) {
  const { packages: installed = {} } = JSON.parse(contentOf("node_modules/.package-lock.json") ?? "{}");
  return Object.entries(JSON.parse(lock).packages).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

/** Unpacks the distribution's own package into .tools/, without root and without touching the system's apt state. */
function fetchBubblewrap() {
  const scratch = mkdtempSync(join(tmpdir(), "codetether-apt-"));
  const quietly = (program, ...args) => execFileSync(program, args, { cwd: scratch, stdio: "pipe" });
  try {
    for (const folder of ["lists/partial", "cache/archives/partial"])
      mkdirSync(join(scratch, folder), { recursive: true });
    const state = ["-o", `Dir::State::Lists=${scratch}/lists`, "-o", `Dir::Cache=${scratch}/cache`];
    quietly("apt-get", ...state, "update");
    quietly("apt-get", ...state, "download", "bubblewrap");
    const archive = readdirSync(scratch).find((file) => file.endsWith(".deb"));
    quietly("dpkg", "-x", archive, "unpacked");
    mkdirSync(".tools/bin", { recursive: true });
    copyFileSync(join(scratch, "unpacked/usr/bin/bwrap"), BUBBLEWRAP);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function provideSandbox() {
  if (process.platform !== "linux" || existsSync(BUBBLEWRAP) || isInstalled("bwrap")) return;
  const manager = Object.keys(INSTALL_LINES).find(isInstalled);
  if (manager === "apt-get") {
    console.error("Fetching bubblewrap into .tools/ ...");
    try {
      return fetchBubblewrap();
    } catch (error) {
      console.error(error.message.trim());
    }
  }
  const fix = manager ? `sudo ${INSTALL_LINES[manager]}` : "install your distribution's bubblewrap package";
  console.error(`Skills that run commands need bubblewrap: ${fix}`);
}

const lock = readFileSync("package-lock.json", "utf8");
if (!hasDependencies(lock)) {
  console.error("Installing dependencies ...");
  run(
    "npm",
    ...(existsSync("node_modules") ? ["install", "--no-save"] : ["ci"]),
    "--ignore-scripts",
    "--include=dev",
    "--no-audit",
    "--no-fund",
  );
}

const sources = readdirSync("src", { recursive: true }).map((file) => join("src", file));
const versions = [...sources, "scripts/build.mjs"].map((file) => `${file} ${statSync(file).mtimeMs}`);
const stamp = createHash("sha256")
  .update(lock + versions.join("\n"))
  .digest("hex");
if (contentOf("dist/.setup-stamp") !== stamp) {
  run(process.execPath, "scripts/build.mjs");
  writeFileSync("dist/.setup-stamp", stamp);
}

provideSandbox();
