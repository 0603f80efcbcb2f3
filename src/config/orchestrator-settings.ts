import * as z from "zod";
import { httpUrl, type PathSetting } from "./setting-types.ts";

const name = z.string().min(1);

const orchestrator = (path: PathSetting) =>
  z
    .strictObject({
      kind: z.enum(["websocket", "http", "codetether"]),
      url: z.url({ protocol: /^(http|ws)s?$/, error: "expected an http(s):// or ws(s):// URL" }),
      name: name.max(200).optional(),
      token_env: name.optional(),
      token_vault: name.optional(),
      ca_file: path.optional(),
      skills: z.array(name).optional(),
      workspaces: z.array(name).optional(),
      refresh_seconds: z.number().min(0.01).max(86_400).default(30),
      agent_name: z
        .string()
        .regex(/^[!-~]+$/)
        .default("codetether-worker"),
      codebases: z.record(z.string(), name).default({}),
    })
    .refine((given) => !(given.token_env && given.token_vault), "give only one of token_env and token_vault")
    .refine((given) => given.kind === "websocket" || given.url.startsWith("http"), "this kind needs an http(s):// url")
    .refine((given) => !/^\w+:\/\/[^/]*@/.test(given.url), "put no credentials in url: use token_env or token_vault")
    .transform((given) => ({ ...given, name: given.name ?? given.url.replace(/^\w+:\/\/|\/*([?#].*)?$/g, "") }));

export const orchestratorSettings = (path: PathSetting) => ({
  peers: z
    .record(
      z.string().regex(/^[\w.-]{1,40}$/),
      z.strictObject({
        url: httpUrl,
        description: name.optional(),
        token_env: name.optional(),
        token_vault: name.optional(),
        card_keys: z.array(path).min(1).optional(),
        workspace: name.optional(),
        skills: z.array(name).default([]),
      }),
    )
    .default({}),
  orchestrators: z
    .array(orchestrator(path))
    .refine(
      (all) => new Set(all.map((each) => each.name)).size === all.length,
      "two have the same name or url: give each its own name",
    )
    .default([]),
});
