import * as z from "zod";
import { httpUrl, type PathSetting, positiveInt } from "./setting-types.ts";

const port = z.int().min(0).max(65535);
const names = z.array(z.string().min(1));
const permissions = { skills: names.optional(), workspaces: names.optional() };

export const daemonSettings = (path: PathSetting) => ({
  data_dir: path.optional(),
  skill_modules: z.array(path).default([]),
  default_skill: z.string().min(1).default("assist"),
  log_level: z.enum(["debug", "info", "warn", "error", "silent"]).default("info"),
  server: z
    .strictObject({
      host: z.string().min(1).default("127.0.0.1"),
      port: port.default(41241),
      grpc_port: port.optional(),
      public_url: httpUrl.optional(),
      allowed_hosts: names.default([]),
      allowed_origins: names.default([]),
      tls: z.strictObject({ cert_file: path, key_file: path }).optional(),
    })
    .prefault({}),
  worker: z
    .strictObject({
      concurrency: positiveInt.default(4),
      drain_seconds: z.number().min(0).max(86_400).default(20),
      retention_days: z.number().positive().optional(),
    })
    .prefault({}),
  limits: z
    .strictObject({
      body_mb: positiveInt.max(256).default(64),
      nesting: positiveInt.max(1000).default(100),
      connections: positiveInt.default(4096),
      requests_per_second: positiveInt.default(20_000),
      open_tasks: positiveInt.default(10_000),
      stall_seconds: z.number().positive().max(3600).default(15),
    })
    .prefault({}),
  auth: z
    .strictObject({
      required: z.boolean().default(true),
      jwt: z
        .strictObject({ jwks_url: httpUrl, issuer: z.string().min(1), audience: z.string().min(1), ...permissions })
        .optional(),
    })
    .prefault({}),
  clients: z
    .record(
      z.string().regex(/^[\w.-]+$/),
      z
        .strictObject({ token_env: z.string().optional(), token_file: path.optional(), ...permissions })
        .refine((client) => !client.token_env !== !client.token_file, "give one of token_env and token_file"),
    )
    .default({}),
  card: z.strictObject({ signing_key_file: path.optional(), legacy_fields: z.boolean().default(true) }).prefault({}),
  database: z
    .strictObject({ url: z.url({ protocol: /^postgres(ql)?$/, error: "expected a postgres:// URL" }).optional() })
    .prefault({}),
  tracing: z
    .strictObject({ url: httpUrl.optional(), service_name: z.string().min(1).default("codetether-worker") })
    .prefault({}),
  push: z.strictObject({ allow: names.default(["public"]) }).prefault({}),
  fetch: z.strictObject({ allow: names.default(["public"]) }).prefault({}),
  vault: z
    .strictObject({
      address: httpUrl.optional(),
      namespace: z.string().optional(),
      ca_file: path.optional(),
      mount: z.string().min(1).default("secret"),
      secrets_path: z.string().min(1).default("codetether/providers"),
      token_file: path.optional(),
      approle: z
        .strictObject({
          role_id: z.string().min(1),
          secret_id_file: path.optional(),
          mount: z.string().default("approle"),
        })
        .optional(),
      kubernetes: z
        .strictObject({
          role: z.string().min(1),
          jwt_file: path.prefault("/var/run/secrets/kubernetes.io/serviceaccount/token"),
          mount: z.string().default("kubernetes"),
        })
        .optional(),
    })
    .prefault({}),
});
