import { InputError, messageOf } from "../base/errors.ts";
import { importFile } from "../base/import-file.ts";
import type { Skill } from "./skill.ts";

export async function importSkill(file: string): Promise<Skill> {
  try {
    return (await importFile(file)).default as Skill;
  } catch (error) {
    throw new InputError(`Can't load ${file}, which skill_modules names: ${messageOf(error)}`);
  }
}
