import { batched } from "../base/batched.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../config/settings.ts";
import { Budget, type Charge } from "../models/budget.ts";
import { addUsage, NO_USAGE, type Usage } from "../models/usage.ts";
import type { SkillTask } from "../tasks/skill.ts";

interface Ledger {
  total: Usage;
  budget(account: string): Budget;
}

type Sources = { settings: Settings; log: Log };

const SAVE_EVERY_MS = 25;

const ledgers = new WeakMap<SkillTask, Promise<Ledger>>();

/**
 * The task's budget, with what it spent before a restart. Each `account` (a story, say) has an allowance of its own.
 * A skill that a model called always spends its caller's.
 */
export async function budgetFor(sources: Sources, task: SkillTask, account = ""): Promise<Budget> {
  if (task.calledFrom) return task.calledFrom.budget ?? budgetFor(sources, task.calledFrom.task);
  return (await ledgerOf(sources, task)).budget(account);
}

/** Everything that the task has spent, in all its accounts. */
export async function usageOf(sources: Sources, task: SkillTask): Promise<Usage> {
  return task.calledFrom ? usageOf(sources, task.calledFrom.task) : (await ledgerOf(sources, task)).total;
}

function ledgerOf(sources: Sources, task: SkillTask): Promise<Ledger> {
  const ledger = ledgers.get(task) ?? openLedger(sources, task);
  ledgers.set(task, ledger);
  return ledger;
}

async function openLedger({ settings, log }: Sources, task: SkillTask): Promise<Ledger> {
  const journal = task.journal<Charge & { account: string }>("usage");
  const earlier = await journal.read();
  const budgets = new Map<string, Budget>();
  const saving = batched<Charge & { account: string }>(SAVE_EVERY_MS, (charges) => {
    task.annotate({ usage: ledger.total });
    // Not awaited, so that it shares one commit with the reply that it paid for.
    journal.append(...charges).catch((error) => log.warn(`Usage was not saved: ${messageOf(error)}`));
  });
  const ledger: Ledger = {
    total: earlier.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE),
    budget(account): Budget {
      const record = (charge: Charge): void => {
        ledger.total = addUsage(ledger.total, charge.usage);
        saving.add({ ...charge, account });
        // Sub-calls can come by the thousand, and are saved a batch at a time.
        if (charge.steps > 0) saving.flush();
      };
      const spent = (): Charge[] => earlier.filter((charge) => charge.account === account);
      const budget = budgets.get(account) ?? new Budget(settings.budget, spent(), record);
      budgets.set(account, budget);
      return budget;
    },
  };
  if (earlier.length > 0) task.annotate({ usage: ledger.total });
  return ledger;
}
