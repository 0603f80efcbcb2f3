export { defineSkill } from "./tasks/skill.ts";
