import { once } from "node:events";
import { Worker } from "node:worker_threads";
import * as z from "zod";
import { oneLine } from "../agent/clip.ts";
import { defineTool, type ToolContext } from "../agent/tool.ts";
import type { GuardedFetch } from "../base/guarded-fetch.ts";
import { packageFile } from "../base/package-files.ts";
import { withDeadline } from "../base/signals.ts";

const TIMEOUT_SECONDS = 30;
const MOST_MB = 10;
const MOST_RESULTS = 10;
const BRAVE_URL = "https://api.search.brave.com/res/v1/web/search";
const TEXT_TYPE = /^$|^text\/|json|xml|javascript|yaml|toml/;

type Response = Awaited<ReturnType<GuardedFetch>>;
type Hit = { title?: string; url?: string; content?: string; description?: string };

async function textOf({ body, headers }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MOST_MB * 2 ** 20) throw new Error(`The page is over ${MOST_MB} MB.`);
    chunks.push(chunk);
  }
  const charset = /charset="?([\w-]+)/i.exec(headers.get("content-type") ?? "")?.[1];
  return new TextDecoder(charset).decode(Buffer.concat(chunks));
}

/** On a thread: a large page takes seconds. */
async function toMarkdown(html: string, url: string, signal: AbortSignal): Promise<string> {
  const thread = new Worker(packageFile("dist/markdown.thread.js"), { workerData: { html, url }, env: {} });
  try {
    return (await once(thread, "message", { signal }))[0];
  } finally {
    await thread.terminate();
  }
}

export const webFetch = defineTool({
  name: "web_fetch",
  description: "Get a public web page, as Markdown or plain text.",
  input: z.strictObject({ url: z.string().max(2000) }),
  parallel: true,
  repeatable: true,
  run: ({ url }, context) => {
    const headers = { accept: "text/markdown, text/html;q=0.9, */*;q=0.8", "user-agent": "codetether-worker" };
    return withDeadline(context.signal, TIMEOUT_SECONDS, async (signal) => {
      const response = await context.services.fetch(url, { headers, signal });
      const type = response.headers.get("content-type")?.toLowerCase() ?? "";
      if (!TEXT_TYPE.test(type)) throw new Error(`The answer (${response.status}) is ${type}, which is not text.`);
      const body = await textOf(response);
      const text = type.includes("html") ? await toMarkdown(body, response.url, signal) : body;
      if (!response.ok) throw new Error(`The server answered ${response.status}: ${oneLine(text, 500)}`);
      return response.redirected ? `[Redirected to ${response.url}]\n${text}` : text;
    });
  },
});

export const webSearch = defineTool({
  name: "web_search",
  description: "Search the web.",
  input: z.strictObject({ query: z.string().min(1).max(400) }),
  parallel: true,
  repeatable: true,
  async run({ query }, context) {
    const { url, headers, advice } = await searchBackend(context);
    url.searchParams.set("q", query);
    // The operator chose this host, and its key must go to no other.
    const { createGuardedFetch } = await import("../base/guarded-fetch.ts");
    const fetch = createGuardedFetch([url.hostname.replace(/^\[|\]$/g, "")], "web_search.url");
    return withDeadline(context.signal, TIMEOUT_SECONDS, async (signal) => {
      const response = await fetch(url.href, { headers, redirect: "error", signal });
      if (!response.ok) throw new Error(`The search service answered ${response.status}. ${advice}`);
      const found = JSON.parse(await textOf(response)) as { results?: Hit[]; web?: { results?: Hit[] } };
      const hits = (found.web?.results ?? found.results ?? []).slice(0, MOST_RESULTS);
      const show = (hit: Hit): string =>
        `${hit.title}\n${hit.url}\n${oneLine(hit.content ?? hit.description ?? "", 400)}`;
      return hits.map(show).join("\n\n") || "No results.";
    });
  },
});

async function searchBackend({
  services: { settings, keys },
}: ToolContext): Promise<{ url: URL; headers: Record<string, string>; advice: string }> {
  const { backend, url = BRAVE_URL, key_env = "BRAVE_API_KEY" } = settings.web_search ?? {};
  if (backend === "searxng") {
    const advice = "The operator should check that json is among search.formats in SearXNG's settings.yml.";
    return { url: new URL(`${url.replace(/(\/search)?\/?$/, "")}/search?format=json`), headers: {}, advice };
  }
  const advice = keys.howToAdd("brave", [key_env]);
  const secret = await keys.find("brave", [key_env]);
  if (!secret) throw new Error(`Search has no key. ${advice}`);
  const headers = { accept: "application/json", "x-subscription-token": secret.api_key };
  return { url: new URL("?text_decorations=false", url), headers, advice };
}
