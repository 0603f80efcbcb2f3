import * as z from "zod";

const MOST_SUBTASKS = 50;

const subtask = z.strictObject({
  id: z.string().regex(/^[\w.-]{1,40}$/, "expected up to 40 letters, digits, dots and dashes"),
  prompt: z.string().trim().min(1).max(50_000),
  writes: z.boolean().default(false).describe("It changes files or runs commands"),
  dependsOn: z.array(z.string()).max(MOST_SUBTASKS).default([]).describe("Those whose reports or changes it needs"),
});

export type Subtask = z.infer<typeof subtask>;

export const subtasks = z
  .array(subtask)
  .min(1)
  .max(MOST_SUBTASKS)
  .superRefine((list, context) => {
    const message = faultIn(list);
    if (message) context.addIssue({ code: "custom", message });
  });

/** Each after all that it depends on. Those in a cycle, or behind one, are left out. */
export function inOrder(list: readonly Subtask[]): Subtask[] {
  const ordered = new Map<string, Subtask>();
  for (;;) {
    const next = list.find(({ id, dependsOn }) => !ordered.has(id) && dependsOn.every((other) => ordered.has(other)));
    if (!next) return [...ordered.values()];
    ordered.set(next.id, next);
  }
}

function faultIn(list: readonly Subtask[]): string | undefined {
  if (list.length > MOST_SUBTASKS) return undefined;
  const ids = list.map(({ id }) => id);
  const repeated = ids.find((id, index) => ids.indexOf(id) !== index);
  if (repeated) return `two have the id "${repeated}"`;
  const unknown = list.flatMap(({ dependsOn }) => dependsOn).find((id) => !ids.includes(id));
  if (unknown !== undefined) return `dependsOn names "${unknown}", which is not a subtask's id`;
  const ordered = inOrder(list);
  const stuck = list.filter((one) => !ordered.includes(one)).map(({ id }) => id);
  return stuck.length > 0 ? `a cycle in dependsOn keeps these from starting: ${stuck.join(", ")}` : undefined;
}
