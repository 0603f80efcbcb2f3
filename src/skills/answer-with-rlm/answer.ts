import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AgentServices } from "../../agent/role.ts";
import { usageOf } from "../../agent/task-budget.ts";
import { InputError } from "../../base/errors.ts";
import { describeSkipped } from "../../rlm/briefing.ts";
import type { Intake } from "../../rlm/input/intake.ts";
import { sourcesOf } from "../../rlm/input/sources.ts";
import { Inquiry } from "../../rlm/inquiry.ts";
import { ReplPool } from "../../rlm/repl/threads.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import { checkAnswerSchema } from "./answer-schema.ts";
import { present } from "./present.ts";
import type { AnswerInput } from "./skill.ts";

type Task = SkillTask<AnswerInput>;

export function createAnswerer(services: AgentServices): (task: Task) => Promise<SkillResult> {
  const pool = new ReplPool(services.settings.rlm.memory_mb);

  /** After a restart, the question goes on over the input as it was first taken in. */
  async function takeIn(task: Task): Promise<{ intake: Intake; manifest: string }> {
    const folder = await task.folder();
    const manifest = join(folder, "input.json");
    if (task.checkpoint && existsSync(manifest)) return { intake: task.checkpoint as Intake, manifest };
    task.progress("Reading the input").catch(() => {});
    // A new thread starts up while the sources are found.
    const thread = await pool.take();
    try {
      const sources = await sourcesOf(services, task, folder);
      const mostBytes = services.settings.rlm.max_input_mb * 2 ** 20;
      const intake = await thread.do(
        "intake",
        { sources, manifest, pack: join(folder, "input.pack"), mostBytes },
        task,
      );
      if (intake.files === 0) throw new InputError(`There is no text to read. ${describeSkipped(intake.skipped)}`);
      // Not awaited: whatever the task saves later is committed after it.
      task.save(intake).catch(() => {});
      return { intake, manifest };
    } finally {
      pool.giveBack(thread);
    }
  }

  return async (task) => {
    const { question, schema } = task.input;
    checkAnswerSchema(schema);
    const [{ intake, manifest }, inquiry] = await Promise.all([takeIn(task), Inquiry.start(services, task, pool)]);
    if (!task.calledFrom) task.annotate({ input: { files: intake.files, bytes: intake.bytes } });
    const outcome = await inquiry.answer({ question, schema, manifest, skipped: intake.skipped });
    return present(outcome, inquiry, intake, await usageOf(services, task));
  };
}
