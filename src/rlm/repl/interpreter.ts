import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  RELEASE_SYNC,
} from "quickjs-emscripten";
import { lazy } from "../../base/lazy.ts";
import { guestContext } from "./guest-context.ts";
import { guestGlobals } from "./guest-globals.ts";

/** Node's types leave this global out. */
declare const WebAssembly: {
  compile(bytes: Uint8Array): Promise<object>;
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer; grow(pages: number): number };
};

const PAGES_IN_A_MB = 16;
const INITIAL_MB = 16;
const STACK_BYTES = 512 * 1024;
/** QuickJS's JS_EVAL_FLAG_ASYNC: top-level await, with the result as a promise of `{value}`. */
const EVAL_ASYNC = 128;
export const CELL_NAME = "cell";

/** Strings cross as JSON, because the binding cuts a bare one at its first NUL. */
const PRELUDE = `(call) => {
  const { parse, stringify } = JSON;
  const host = (name, ...args) => {
    const result = call(name, stringify(args));
    return result && parse(result);
  };
  return (${guestGlobals})(host, (${guestContext})(host));
}`;

const compiled = lazy(() => {
  const binding = createRequire(import.meta.url).resolve("quickjs-emscripten");
  return WebAssembly.compile(readFileSync(createRequire(binding).resolve("@jitl/quickjs-wasmfile-release-sync/wasm")));
});

/** QuickJS's own memory limit does not hold. This one does, and remembers having been reached. */
class BoundedMemory extends WebAssembly.Memory {
  exhausted = false;

  override grow(pages: number): number {
    try {
      return super.grow(pages);
    } catch (error) {
      this.exhausted = true;
      throw error;
    }
  }
}

/** QuickJS, in a WebAssembly memory of its own that can't outgrow its limit. It reaches nothing but `host`. */
export class Interpreter {
  readonly #vm: QuickJSContext;
  readonly #memory: BoundedMemory;
  readonly #prelude: QuickJSHandle;
  #guest: QuickJSHandle;

  static async create(memoryMb: number): Promise<Interpreter> {
    const memory = new BoundedMemory({ initial: INITIAL_MB * PAGES_IN_A_MB, maximum: memoryMb * PAGES_IN_A_MB });
    const variant = newVariant(RELEASE_SYNC, { wasmModule: await compiled(), wasmMemory: memory });
    return new Interpreter((await newQuickJSWASMModuleFromVariant(variant)).newContext(), memory);
  }

  private constructor(vm: QuickJSContext, memory: BoundedMemory) {
    vm.runtime.setMaxStackSize(STACK_BYTES);
    vm.runtime.setInterruptHandler(() => memory.exhausted);
    this.#vm = vm;
    this.#memory = memory;
    this.#prelude = vm.unwrapResult(vm.evalCode(PRELUDE, "prelude", { type: "global" }));
    this.#guest = vm.undefined;
  }

  /** Once set, nothing in the interpreter can be trusted, even if the cell caught the error. */
  get outOfMemory(): boolean {
    return this.#memory.exhausted;
  }

  get hasGrown(): boolean {
    return this.#memory.buffer.byteLength > INITIAL_MB * 2 ** 20;
  }

  connect(host: (name: string, args: unknown[]) => unknown): void {
    const vm = this.#vm;
    const call = vm.newFunction("host", (name, args) => {
      const json = JSON.stringify(host(vm.getString(name), JSON.parse(vm.getString(args))));
      return json === undefined ? undefined : vm.newString(json);
    });
    this.#guest = vm.unwrapResult(vm.callFunction(this.#prelude, vm.undefined, call));
  }

  /** Runs until the cell ends or waits. Throws a SyntaxError of the cell's, and anything that breaks the interpreter. */
  start(code: string): void {
    const result = this.#vm.evalCode(code, CELL_NAME, EVAL_ASYNC);
    if (result.error) {
      const { name, message } = result.error.consume(this.#vm.dump) ?? {};
      throw name === "SyntaxError" ? new SyntaxError(message) : new Error(message);
    }
    this.#callGuest("watch", result.value);
  }

  settle(reply: unknown): void {
    this.#callGuest("settle", this.#vm.newString(JSON.stringify(reply)));
  }

  #callGuest(method: string, argument: QuickJSHandle): void {
    const vm = this.#vm;
    argument.consume(() => vm.callMethod(this.#guest, method, [argument]).unwrap().dispose());
    vm.runtime.executePendingJobs().unwrap();
  }
}
