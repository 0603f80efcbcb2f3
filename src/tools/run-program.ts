import type { Readable } from "node:stream";
import type { ToolContext } from "../agent/tool.ts";
import { accessOf, workspaceOf } from "./workspace-files.ts";

const TIMEOUT_MS = 60_000;
const MOST_BYTES = 4 * 1024 * 1024;

export interface ProgramResult {
  exitCode: number;
  output: string;
  errors: string;
  /** It was stopped for having said too much. */
  cut: boolean;
}

/** Runs one of the tools' own programs in the sandbox, with no shell, no network and nothing writable. */
export async function runProgram(
  context: ToolContext,
  argv: string[],
  installed: string[] = [],
): Promise<ProgramResult> {
  const { readable = [], writable = [], ...access } = await accessOf(context);
  const program = await context.services.sandbox.spawn(argv, {
    cwd: workspaceOf(context).root,
    access: { ...access, readable: [...readable, ...writable, ...installed], network: false },
    signal: context.signal,
  });
  program.stdin.end();
  let cut = false;
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    program.kill();
  }, TIMEOUT_MS);
  const collect = (stream: Readable): Buffer[] => {
    const chunks: Buffer[] = [];
    let size = 0;
    stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MOST_BYTES) return void chunks.push(chunk);
      cut = true;
      program.kill();
    });
    return chunks;
  };
  const [output, errors] = [collect(program.stdout), collect(program.stderr)];
  const exitCode = await program.exited;
  clearTimeout(timer);
  if (late) throw new Error(`Stopped after ${TIMEOUT_MS / 1000} s. Ask for less.`);
  return { exitCode, output: Buffer.concat(output).toString(), errors: Buffer.concat(errors).toString().trim(), cut };
}
