import { readFileSync } from "node:fs";

// On Linux, maxRSS starts from the parent's size at the fork.
const peakKb = () =>
  process.platform === "linux"
    ? /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]
    : process.resourceUsage().maxRSS;
process.on("exit", () => console.error(`peak ${peakKb()}`));
