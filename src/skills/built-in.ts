import type { Skill } from "../tasks/skill.ts";
import { answerWithRlm } from "./answer-with-rlm/skill.ts";
import { assist } from "./assist/skill.ts";
import { auditSecurity } from "./audit-security/skill.ts";
import { code } from "./code/skill.ts";
import { developFeature } from "./develop-feature/skill.ts";
import { implementStory } from "./implement-story/skill.ts";
import { memory } from "./memory/skill.ts";
import { navigateCode } from "./navigate-code/skill.ts";
import { plan } from "./plan/skill.ts";
import { refactor } from "./refactor/skill.ts";
import type { Services } from "./services.ts";
import { sessions } from "./sessions/skill.ts";
import { swarm } from "./swarm/skill.ts";
import { testPatterns } from "./test-patterns/skill.ts";
import { tunePerformance } from "./tune-performance/skill.ts";
import { writeDocs } from "./write-docs/skill.ts";
import { writeTests } from "./write-tests/skill.ts";

/** In the order that the card lists them. */
export const BUILT_IN_SKILLS: ((services: Services) => Skill)[] = [
  implementStory,
  answerWithRlm,
  navigateCode,
  assist,
  swarm,
  testPatterns,
  memory,
  plan,
  code,
  writeTests,
  refactor,
  auditSecurity,
  tunePerformance,
  writeDocs,
  developFeature,
  sessions,
];
