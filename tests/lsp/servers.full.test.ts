import { cpp, go, python, rust, typescript } from "./sample-projects.ts";
import { serverSuite } from "./server-suite.ts";

// The seventh, the built-in TypeScript server, takes the same suite among the quick tests.
serverSuite("typescript-language-server", typescript);
serverSuite("pyright", python, ["implementations"]);
serverSuite("pylsp", python, ["implementations", "callers", "callees"]);
serverSuite("gopls", go);
serverSuite("clangd", cpp, ["callees"]);
serverSuite("rust-analyzer", rust);
