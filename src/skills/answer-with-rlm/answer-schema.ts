import * as z from "zod";
import { InputError } from "../../base/errors.ts";
import { describeProblems } from "../../base/schema-errors.ts";

const typeName = z.enum(["object", "array", "string", "number", "integer", "boolean", "null"]);

/** The keywords whose mistakes would leave no answer that fits. */
const jsonSchema: z.ZodType = z.preprocess(
  (value) => (typeof value === "boolean" ? {} : value),
  z.looseObject({
    type: z.preprocess((value) => [value].flat(), z.array(typeName)).optional(),
    required: z.array(z.string()).optional(),
    enum: z.array(z.unknown()).min(1).optional(),
    properties: z.lazy(() => z.record(z.string(), jsonSchema)).optional(),
    items: z.lazy(() => z.preprocess((value) => [value].flat(), z.array(jsonSchema))).optional(),
    $ref: z.string().startsWith("#", "only references within the schema can be followed").optional(),
  }),
);

/** Refuses a faulty schema before any model is paid to fit it. */
export function checkAnswerSchema(schema: unknown): void {
  const holder = z.object({ schema: jsonSchema.optional() });
  const { error } = holder.safeParse({ schema });
  if (error) throw new InputError(describeProblems(error, holder));
}
