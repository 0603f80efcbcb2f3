import { cargo } from "./cargo.ts";
import { go } from "./go.ts";
import { npm } from "./npm.ts";
import { python } from "./python.ts";
import * as read from "./reports.ts";
import { tool } from "./toolchain.ts";

/** All that the specialists know of each ecosystem. A project may match several rows; the first is its main one. */
export const TOOLCHAINS = { cargo, npm, python, go };

/** These two read every language of the table. */
export const JSCPD = tool(
  "jscpd",
  "npm install -g jscpd",
  'jscpd --silent --reporters json --output "$OUT" . && mv "$OUT/jscpd-report.json" "$REPORT"',
  read.jscpd,
);
export const LIZARD = tool(
  "lizard",
  "pipx install lizard",
  'lizard --csv -t "$(getconf _NPROCESSORS_ONLN)" . >"$REPORT"',
  read.lizard,
);
