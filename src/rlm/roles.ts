/** The names under `[roles]` in the settings. Sub-calls and helpers use the root's model unless they have their own. */
export const ROOT_ROLE = "rlm";
export const SUB_ROLE = "rlm-sub";
