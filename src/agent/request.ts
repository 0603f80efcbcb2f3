import { copyFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Reply, SkillTask, TaskPart } from "../tasks/skill.ts";
import { clip } from "./clip.ts";
import { outputLimits, readableFolder } from "./tool-output.ts";

/**
 * A caller's message as a prompt. Files, and whatever is too long for the window, are put where tools can read them,
 * and named. `name` is unique in the task and the same after a restart.
 */
export async function promptFrom(
  task: SkillTask,
  { text, parts }: Reply,
  name: string,
  contextTokens: number,
): Promise<string> {
  const limits = { ...outputLimits(contextTokens), lines: Infinity };
  const place = async (label: string): Promise<string> =>
    join(
      await readableFolder(task),
      `${name}-${basename(label)
        .replace(/[^\p{L}\p{N}._-]/gu, "_")
        .slice(-60)}`,
    );

  async function inline(content: string, label: string): Promise<string> {
    if (content.length <= limits.characters) return content;
    const file = await place(label);
    await writeFile(file, content);
    return clip(content, limits, `; all of it is in ${file}`);
  }

  async function attach(part: TaskPart, index: number): Promise<string> {
    if ("url" in part) return `Attached link: ${part.url}`;
    if ("data" in part) return `Attached data: ${await inline(JSON.stringify(part.data), `${index}.json`)}`;
    // A text part with no name is the message's own text.
    if ("text" in part && !part.filename) return "";
    const file = await place(`${index}-${basename(part.filename ?? "attachment")}`);
    await ("path" in part ? copyFile(part.path, file) : writeFile(file, "text" in part ? part.text : part.bytes));
    return `Attached file: ${file}`;
  }

  const sections = [await inline(text, "text.txt")];
  for (const [index, part] of parts.entries()) sections.push(await attach(part, index + 1));
  return sections.filter(Boolean).join("\n\n");
}

/** The task's own message, with the artifacts of the tasks that it refers to. */
export async function requestOf(task: SkillTask, { text, parts }: Reply, contextTokens: number): Promise<string> {
  const sections = [await promptFrom(task, { text, parts: [...task.parts, ...parts] }, "request", contextTokens)];
  const references = task.calledFrom ? [] : await task.references();
  for (const { taskId, artifacts } of references) {
    for (const [index, { name, parts }] of artifacts.entries()) {
      const said = parts.map((part) => ("text" in part && !part.filename ? part.text : "")).join("");
      const content = await promptFrom(task, { text: said, parts }, `${taskId}-${index}`, contextTokens);
      sections.push(`<artifact task="${taskId}" name=${JSON.stringify(name)}>\n${content}\n</artifact>`);
    }
  }
  return sections.join("\n\n");
}
