import * as z from "zod";
import type { Job, JobInput } from "../specialists/job.ts";
import type { Skill, SkillResult } from "../tasks/skill.ts";
import type { Services } from "./services.ts";

interface Description<Input extends JobInput> extends Pick<Skill, "id" | "description"> {
  name: string;
  /** The names under `[roles]` whose models it needs. */
  roles: string[];
  /** A request, for the card. */
  example: string;
  /** Called when the schema is first needed, so that an idle worker holds none. */
  input(): z.ZodType<Input>;
  engine(): Promise<{ run(job: Job<Input>): Promise<SkillResult> }>;
}

type Common = Record<keyof JobInput, z.ZodOptional<z.ZodString>>;

/** The fields that every specialist takes, and these. */
export const fields = <Shape extends z.ZodRawShape>(more: Shape): z.ZodObject<Shape & Common, z.core.$strict> =>
  z.strictObject({
    text: z.string().optional().describe("The request, unless it is the message's own text."),
    ...more,
    workspace: z.string().optional(),
  });

const needsModel = (input: object | undefined): boolean => !(input && "checks_only" in input && input.checks_only);

export function specialistSkill<Input extends JobInput>(
  services: Services,
  described: Description<Input>,
): Skill<Input> {
  const { roles, example, input, engine, ...card } = described;
  return {
    ...card,
    tags: ["code", "specialist"],
    examples: [JSON.stringify({ skill: card.id, text: example })],
    input: z.lazy(input),
    usesModel: needsModel,
    async missing(given): Promise<string | undefined> {
      const lacking = await Promise.all(needsModel(given) ? roles.map((role) => services.models.missing(role)) : []);
      return lacking.find(Boolean) ?? services.sandbox.missing();
    },
    async run(task): Promise<SkillResult> {
      const [{ Job }, { run }] = await Promise.all([import("../specialists/job.ts"), engine()]);
      return run(await Job.open(services, task));
    },
  };
}

/** A skill for each role that the settings give a prompt. */
export function operatorRoles(services: Services): Skill[] {
  return Object.entries(services.settings.roles).flatMap(([name, { prompt, description, writes = false, check }]) => {
    if (!prompt) return [];
    return specialistSkill(services, {
      id: name,
      name,
      description: description ?? `The operator's ${name} specialist.`,
      roles: [name],
      example: "Do your work on the project.",
      input: () => fields({}),
      async engine() {
        const { runOperatorRole } = await import("../specialists/operator-role.ts");
        return { run: (job) => runOperatorRole(job, { name, prompt, writes, check }) };
      },
    });
  });
}
