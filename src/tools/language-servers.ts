import type { ToolScope } from "../agent/tool.ts";
import { messageOf } from "../base/errors.ts";
import type { LanguageServers } from "../lsp/language-servers.ts";
import type { Workspace } from "../workspace/workspaces.ts";

const watched = new WeakSet<Workspace>();

/** A worktree's servers run its code, so they end with its task. A checkout's are the worker's, and stay warm. */
export function useLanguageServers({ services, task, workspace }: ToolScope): LanguageServers {
  const { languageServers, log } = services;
  if (workspace?.repository && !watched.has(workspace)) {
    watched.add(workspace);
    const stop = (): void => void languageServers.stopFor(workspace.root).catch((error) => log.warn(messageOf(error)));
    task.signal.addEventListener("abort", stop, { once: true });
  }
  return languageServers;
}
