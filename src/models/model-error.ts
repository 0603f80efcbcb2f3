export type ModelFault = "key" | "model" | "spend_limit" | "too_long" | "transient" | "request";

/** A provider's refusal or failure. Its message names the model, the cause and the next step. */
export class ModelError extends Error {
  override name = "ModelError";
  readonly fault: ModelFault;
  /** The model's real window, where the server said it. */
  readonly contextTokens: number | undefined;

  /** Set where the provider's last answer was a 429 that waiting can cure. */
  rateLimit: { retryAfterMs: number | undefined } | undefined;

  constructor(fault: ModelFault, message: string, contextTokens?: number) {
    super(message);
    this.fault = fault;
    this.contextTokens = contextTokens;
  }
}

/** What the two SDKs' errors, and the errors inside streams, have in common. */
export interface ApiFailure {
  status?: number | undefined;
  headers?: Headers | undefined;
  type?: string | null | undefined;
  code?: string | number | null | undefined;
  errorCode?: string | null;
  error?: { n_ctx?: number };
}

const FAULT_OF_CODE: Record<string, ModelFault> = {
  authentication_error: "key",
  invalid_api_key: "key",
  model_not_found: "model",
  not_found_error: "model",
  billing_error: "spend_limit",
  insufficient_quota: "spend_limit",
  exceeded_current_quota_error: "spend_limit",
  contract_spend_limit_reached: "spend_limit",
  enforced_spend_limit_reached: "spend_limit",
  context_length_exceeded: "too_long",
  exceed_context_size_error: "too_long",
  invalid_request_error: "request",
  invalid_prompt: "request",
  permission_error: "request",
};

const FAULT_OF_STATUS: Record<number, ModelFault> = {
  401: "key",
  402: "spend_limit",
  404: "model",
  408: "transient",
  409: "transient",
  413: "too_long",
  429: "transient",
};

/** Decided from codes and the status alone: a message's words may quote anything. */
export function faultOf({ status, type, code, errorCode }: ApiFailure): ModelFault {
  const named = [errorCode, code, type].map((name) => FAULT_OF_CODE[String(name)]).find(Boolean);
  if (named && named !== "request") return named;
  // OpenRouter and llama.cpp put the status of a failure in mid-stream in its code.
  const number = status ?? (typeof code === "number" ? code : undefined);
  if (number === undefined) return named ?? "transient";
  return FAULT_OF_STATUS[number] ?? (number >= 500 ? "transient" : "request");
}

export function retryAfterMs({ headers }: ApiFailure): number | undefined {
  const exact = Number.parseFloat(headers?.get("retry-after-ms") ?? "");
  if (exact >= 0) return exact;
  const after = headers?.get("retry-after");
  if (!after) return undefined;
  const wait = Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
