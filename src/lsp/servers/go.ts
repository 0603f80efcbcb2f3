import { existsSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { homeOf } from "../../sandbox/toolchains.ts";
import type { ServerSpec } from "../server-spec.ts";
import { BLOCK_COMMENT, blanking, LINE_COMMENT, quoted } from "../source-text.ts";

const PLATFORMS =
  "aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos|" +
  "386|amd64|arm|arm64|loong64|mips\\w*|ppc64\\w*|riscv64|s390x|wasm";
/** Files that `./...` leaves out on some platforms, or on all. */
const NOT_ALWAYS_BUILT = new RegExp(`_(?:${PLATFORMS})(?:_test)?\\.go$|(?:^|/)(?:[._]|testdata/)`);

export const gopls: ServerSpec = {
  name: "gopls",
  languages: { ".go": "go" },
  syntax: { withoutProse: blanking(LINE_COMMENT, BLOCK_COMMENT, "`[^`]*`", quoted('"'), quoted("'")) },
  programs: ["gopls"],
  install: "go install golang.org/x/tools/gopls@latest",
  rootMarkers: ["go.mod"],
  gathersProjects: (folder) => existsSync(join(folder, "go.work")),
  restartOn: /\/go\.(?:mod|sum|work)$/,
  embedsFiles: /^\s*\/\/go:embed\b/m,
  followsFileEvents: true,
  ready: { by: "blocking" },
  troubleProgress: /^Error loading workspace/,
  countsBom: true,
  findsNames: "outlines",
  whyUnresolved: "A build tag or another platform may leave the file out, or its module may not load",
  blindSpots: ({ document, mentions, isSilent, root }) =>
    isSilent && (NOT_ALWAYS_BUILT.test(relative(root, document.path)) || /^\/\/go:build /m.test(document.text))
      ? mentions
      : [],
  launch: ({ cache, env }) => {
    const modules = env.GOMODCACHE ?? join(env.GOPATH?.split(delimiter)[0] || join(homeOf(env), "go"), "pkg/mod");
    return {
      args: ["serve"],
      env: {
        GOMODCACHE: modules,
        GOCACHE: join(cache, "build"),
        GOPLSCACHE: join(cache, "gopls"),
        GOPROXY: "off",
        // Marks it as telemetry's own child, which starts no telemetry.
        GO_TELEMETRY_CHILD: "2",
      },
      readable: [modules],
      initializationOptions: { pullDiagnostics: true },
    };
  },
};
