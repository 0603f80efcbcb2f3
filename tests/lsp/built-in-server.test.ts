import { typescript } from "./sample-projects.ts";
import { serverSuite } from "./server-suite.ts";

serverSuite("typescript", typescript);
