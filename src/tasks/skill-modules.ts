import { pathToFileURL } from "node:url";
import { InputError, messageOf } from "../base/errors.ts";
import type { Skill } from "./skill.ts";

export async function importSkill(file: string): Promise<Skill> {
  try {
    return (await import(pathToFileURL(file).href)).default;
  } catch (error) {
    throw new InputError(`Can't load ${file}, which skill_modules names: ${messageOf(error)}`);
  }
}
