import { setTimeout as sleep } from "node:timers/promises";
import { cardFor, type Link, type LinkContext } from "./link.ts";
import { OrchestratorHttp } from "./orchestrator-http.ts";

/** Posts the card to a registry, again and again, and deletes it at shutdown. Whoever reads it there calls the worker. */
export function registryLink(context: LinkContext): Link {
  const { orchestrator, store, access, caller, signal } = context;
  const http = new OrchestratorHttp(context);
  let entry: string | undefined;
  return {
    async hold({ headers, onUp }): Promise<void> {
      http.headers = { ...headers, "x-worker-id": store.machine };
      if (headers.authorization) access.admit(headers.authorization.slice("Bearer ".length), caller);
      for (;;) {
        const answer = await http.send("POST", orchestrator.url, {
          json: await cardFor(context),
          headers: { "x-worker-capacity": String(context.capacity()) },
        });
        const location = new URL(answer.get("location") ?? entry ?? "", orchestrator.url);
        entry = location.origin === new URL(orchestrator.url).origin ? location.href : orchestrator.url;
        onUp();
        await sleep(orchestrator.refresh_seconds * 1000, undefined, { signal });
      }
    },
    async leave(): Promise<void> {
      if (entry) await http.send("DELETE", entry);
    },
  };
}
