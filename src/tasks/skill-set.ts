import * as z from "zod";
import { type Caller, mayUse } from "../base/caller.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { describeProblems } from "../base/schema-errors.ts";
import type { Skill } from "./skill.ts";

/** A skill, with input that it can run on now. */
export interface Job {
  skill: Skill;
  input: unknown;
  usesModel: boolean;
}

export interface SkillReadiness {
  skill: Skill;
  /** What the worker lacks to run it, if anything. */
  missing: string | undefined;
}

/** The worker's skills, and the checks that stand between a request and running one. */
export class SkillSet {
  readonly #skills = new Map<string, { skill: Skill; schema: z.core.$ZodType | undefined }>();

  /** `origin` names where the skill came from, for errors. */
  async add(skill: Skill, origin: string): Promise<void> {
    const fault = faultIn(skill) ?? (this.#skills.has(skill.id) ? `there is already a skill "${skill.id}"` : undefined);
    if (fault) throw new InputError(`Can't use the skill in ${origin}: ${fault}.`);
    try {
      const { input } = skill;
      const schema = !input || isZod(input) ? input : (await import("./json-schema-input.ts")).schemaFromJson(input);
      this.#skills.set(skill.id, { skill, schema });
    } catch (error) {
      throw new InputError(`Can't use the input schema of the skill in ${origin}: ${messageOf(error)}`);
    }
  }

  get(id: string): Skill | undefined {
    return this.#skills.get(id)?.skill;
  }

  for(caller?: Caller): Skill[] {
    return [...this.#skills.values()].map(({ skill }) => skill).filter(({ id }) => mayUse(caller?.skills, id));
  }

  readiness(caller?: Caller): Promise<SkillReadiness[]> {
    return Promise.all(
      this.for(caller).map(async (skill) => ({ skill, missing: await skill.missing?.().catch(messageOf) })),
    );
  }

  /** Throws an `InputError` that says why, if this caller can't have the skill run on this input. */
  async prepare(caller: Caller, id: string, given: Record<string, unknown>, text: string | undefined): Promise<Job> {
    const entry = mayUse(caller.skills, id) ? this.#skills.get(id) : undefined;
    if (!entry) {
      const choices = this.for(caller)
        .map((skill) => skill.id)
        .join(", ");
      throw new InputError(
        `skill: "${id.slice(0, 100)}" is not available. Send {"skill": ID, ...} with one of: ${choices}.`,
      );
    }
    const { skill, schema } = entry;
    let input: unknown = skill.textField && text ? { [skill.textField]: text, ...given } : given;
    if (schema) {
      const parsed = await z.safeParseAsync(schema, input);
      if (!parsed.success) throw new InputError(`Bad input for ${id}. ${describeProblems(parsed.error, schema)}`);
      input = parsed.data;
    }
    const missing = await skill.missing?.(input);
    if (missing) throw new InputError(missing);
    const usesModel = typeof skill.usesModel === "function" ? skill.usesModel(input) : (skill.usesModel ?? false);
    return { skill, input, usesModel };
  }
}

/** The JSON Schema of what a skill takes, for a card or a model. */
export function inputSchemaOf({ input }: Skill): Record<string, unknown> | undefined {
  return input && isZod(input) ? z.toJSONSchema(input, { io: "input", unrepresentable: "any" }) : input;
}

function isZod(input: object): input is z.core.$ZodType {
  return "_zod" in input;
}

function faultIn(skill: Partial<Skill> | undefined): string | undefined {
  if (typeof skill !== "object" || skill === null)
    return "the default export must be an object with id, description and run";
  if (typeof skill.id !== "string" || !/^[\w.-]{1,100}$/.test(skill.id))
    return "id must be letters, digits, dots and dashes";
  if (typeof skill.description !== "string") return "description must be a string";
  return typeof skill.run === "function" ? undefined : "run must be a function";
}
