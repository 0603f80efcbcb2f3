import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import { withoutCredentials } from "../base/without-credentials.ts";
import type { Settings } from "../config/settings.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { LessonStore } from "../store/lesson-store.ts";
import { MemoryStore } from "../store/memory-store.ts";
import type { Store } from "../store/store.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";
import type { ReasoningBank } from "./bank/reasoning-bank.ts";
import { type Banks, Shelf } from "./bank/shelf.ts";
import { Lessons } from "./lessons.ts";
import { digest, type PatternInput } from "./pattern.ts";
import { SharedMemory } from "./shared-memory.ts";

const PATTERN_NAMESPACE = "reasoning-bank";

/** What the worker knows of one workspace. */
export interface Knowledge {
  /** Loads the parser on first use. */
  bank(): Promise<ReasoningBank>;
  memory: SharedMemory;
  lessons: Lessons;
}

interface Parts {
  settings: Settings;
  log: Log;
  redactor: Redactor;
  store: Store;
  workspaces: Workspaces;
  sandbox: Sandbox;
}

/** A name alone would not do: two clients' folders may both be called `app`. */
function bankOf(name: string, { bank, url, path }: Workspace["settings"]): string {
  return bank ? `named ${bank}` : digest(name, url ? withoutCredentials(url) : path);
}

export function createKnowledge(parts: Parts): (workspace: Workspace) => Knowledge {
  const { settings, log, redactor, store } = parts;
  const { db, pollMs } = store;
  const shelves = new Map<string, Shelf>();

  return (workspace) => {
    const { name } = workspace;
    const own = bankOf(name, workspace.settings);
    const lenders = Object.entries(settings.workspaces).filter(([other]) =>
      workspace.settings.learns_from?.includes(other),
    );
    const banks: Banks = [own, ...new Set(lenders.map((lender) => bankOf(...lender)).filter((other) => other !== own))];

    async function bank(): Promise<ReasoningBank> {
      const [{ ReasoningBank }, { treeOf }] = await Promise.all([
        import("./bank/reasoning-bank.ts"),
        import("./source-tree.ts"),
      ]);
      const shelf = shelves.get(banks.join()) ?? new Shelf({ db, log, redactor }, banks);
      shelves.set(banks.join(), shelf);
      return new ReasoningBank(shelf, {
        name,
        isWorktree: workspace.access !== undefined,
        tree: () => treeOf(parts, workspace),
      });
    }

    async function beforeStore(namespace: string, key: string, value: unknown): Promise<void> {
      if (namespace === PATTERN_NAMESPACE && key.startsWith("patterns/"))
        await (await bank()).storePattern(value as PatternInput);
    }

    return {
      bank,
      memory: new SharedMemory({ store: new MemoryStore(db), bank: own, redactor, pollMs, beforeStore }),
      lessons: new Lessons(new LessonStore(db), banks, redactor),
    };
  };
}
