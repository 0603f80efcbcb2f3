import type { AgentServices } from "../agent/role.ts";
import type { Environment } from "../base/environment.ts";
import type { Knowledge } from "../memory/knowledge.ts";
import type { Handoffs } from "../peers/handoffs.ts";
import type { Journals } from "../store/journals.ts";
import type { Workspace } from "../workspace/workspaces.ts";

/** What the built-in skills are made with. Each part loads its engine on first use. */
export interface Services extends AgentServices {
  env: Environment;
  handoffs: Handoffs;
  journals: Journals;
  /** The workspace's patterns, shared memory and lessons. */
  knowledge(workspace: Workspace): Promise<Knowledge>;
}
