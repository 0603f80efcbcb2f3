import type { Skill } from "../tasks/skill.ts";
import { answerWithRlm } from "./answer-with-rlm/skill.ts";
import { assist } from "./assist/skill.ts";
import { implementStory } from "./implement-story/skill.ts";
import { memory } from "./memory/skill.ts";
import { navigateCode } from "./navigate-code/skill.ts";
import type { Services } from "./services.ts";
import { sessions } from "./sessions/skill.ts";
import { swarm } from "./swarm/skill.ts";
import { testPatterns } from "./test-patterns/skill.ts";

/** In the order that the card lists them. */
export const BUILT_IN_SKILLS: ((services: Services) => Skill)[] = [
  implementStory,
  answerWithRlm,
  navigateCode,
  assist,
  swarm,
  testPatterns,
  memory,
  sessions,
];
