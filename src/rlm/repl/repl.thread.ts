// Everything that reads the input or runs a model's code happens on this thread, which the worker can end at any time.
import { writeFileSync } from "node:fs";
import { getHeapStatistics } from "node:v8";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { InputError, messageOf } from "../../base/errors.ts";
import { type Intake, takeIn } from "../input/intake.ts";
import { Interpreter } from "./interpreter.ts";
import type { FromThread, Jobs, Opened, Settled, SubRequest, ToThread } from "./protocol.ts";
import { Repl } from "./repl.ts";

const LARGEST_HEAP_KEPT = 48 * 1024 * 1024;

const port = parentPort as MessagePort;
const send = (message: FromThread): void => port.postMessage(message);
const waiting = new Map<number, (settled: Settled) => void>();
let asked = 0;
let interpreter = await Interpreter.create(workerData.memoryMb);
let repl: Repl | undefined;

function ask(request: SubRequest): Promise<Settled> {
  send({ ask: ++asked, request });
  return new Promise((resolve) => waiting.set(asked, resolve));
}

const jobs: Jobs = {
  async intake({ manifest: path, ...request }): Promise<Intake> {
    const [manifest, intake] = await takeIn(request);
    writeFileSync(path, JSON.stringify(manifest));
    return intake;
  },
  open(setup): Opened {
    repl = new Repl(interpreter, setup, ask);
    return repl.describe();
  },
  cell: (code) => (repl as Repl).run(code),
  async renew(): Promise<boolean> {
    if (interpreter.hasGrown || getHeapStatistics().total_heap_size > LARGEST_HEAP_KEPT) return false;
    if (repl) interpreter = await Interpreter.create(workerData.memoryMb);
    repl?.close();
    repl = undefined;
    return true;
  },
};

port.on("message", async (message: ToThread) => {
  if ("replies" in message) {
    for (const [id, settled] of message.replies) {
      waiting.get(id)?.(settled);
      waiting.delete(id);
    }
    return;
  }
  try {
    send({ value: await jobs[message.job](message.argument as never) });
  } catch (error) {
    send({ failure: { message: messageOf(error), input: error instanceof InputError } });
  }
});
