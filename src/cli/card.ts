import { AgentCard, GetExtendedAgentCardRequest } from "@a2a-js/sdk";
import { withConnection } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { print, printJson, printTable } from "./terminal.ts";

export function showCard(options: CommonOptions): Promise<void> {
  return withConnection(options, async ({ client, worker }) => {
    // Inside the request, why Vault refused would be hidden as an internal error.
    await worker?.keys.load();
    const card = await client.getExtendedAgentCard(GetExtendedAgentCardRequest.fromJSON({}));
    if (options.json) return printJson(AgentCard.toJSON(card));
    print(`${card.name} ${card.version}\n\n`);
    printTable(
      ["ENDPOINT", "A2A", "BINDING"],
      card.supportedInterfaces.map((entry) => [entry.url, entry.protocolVersion, entry.protocolBinding]),
    );
    print("");
    printTable(
      ["SKILL", "DOES"],
      card.skills.map(({ id, description }) => [id, description]),
    );
    if (worker) print((await import("./readiness.ts")).describeMissing(await worker.readiness()));
  });
}
