/** Who sent a task. A list that is left out allows everything. */
export interface Caller {
  name: string;
  skills?: readonly string[];
  workspaces?: readonly string[];
  /** The operator's own command, run in this process. Only it may name files outside a workspace. */
  local?: boolean;
  /** It sent no token, so it can't be told from other clients, whose message ids may be the same as its own. */
  anonymous?: boolean;
}

export function mayUse(allowed: readonly string[] | undefined, name: string): boolean {
  return allowed?.includes(name) ?? true;
}
