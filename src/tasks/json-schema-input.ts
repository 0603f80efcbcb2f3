import { type core, fromJSONSchema } from "zod";

/** In its own file, so that only workers with such a skill load it: it needs every kind of schema that zod has. */
export function schemaFromJson(schema: Record<string, unknown>): core.$ZodType {
  return fromJSONSchema(schema);
}
