import { ListTasksRequest } from "@a2a-js/sdk";
import { A2AError } from "@a2a-js/sdk/errors";
import { providerDefaults } from "../../config/model-settings.ts";
import { modelsNamedIn } from "../../config/settings.ts";
import { Connections } from "../../models/connections.ts";
import { findProvider, splitModelName } from "../../models/providers.ts";
import type { Services } from "../../skills/services.ts";
import { check, type Finding, warning } from "./findings.ts";

const MODEL_SECONDS = 60;
const PEER_TIMEOUT_MS = 15_000;

/** Each model that the settings use is asked for a word, with no retry and no fallback to hide a fault. */
export async function* checkModels(services: Services, isQuick: boolean, signal: AbortSignal): AsyncGenerator<Finding> {
  const { settings, models } = services;
  const names = new Set([...modelsNamedIn(settings), ...(await models.describe())]);
  const lacking = settings.model ? undefined : await models.missing();
  if (lacking) yield warning("model", `${lacking} Until then, only the skills that need no model work.`);

  for (const name of names) {
    const { provider } = splitModelName(name);
    const once = { ...(settings.providers[provider] ?? providerDefaults()), retries: 0, idle_seconds: MODEL_SECONDS };
    const alone = {
      ...services,
      settings: { ...settings, fallback_model: undefined, providers: { [provider]: once } },
    };
    yield await check("model", async () => {
      const found = await findProvider(provider, services);
      if (typeof found === "string") throw new Error(`${name} can't be used. ${found}`);
      if (isQuick) return `${name} is set up. It was not called.`;
      const messages = [{ role: "user", text: "Say OK." } as const];
      await new Connections(alone)
        .model(name)
        .complete({ system: "Answer in one word.", messages, maxOutputTokens: 2048, signal });
      return `${name} answered.`;
    });
  }
}

export async function* checkPeers({ settings, peers }: Services): AsyncGenerator<Finding> {
  for (const [name, { skills }] of Object.entries(settings.peers)) {
    yield await check(
      `peer ${name}`,
      async () => {
        const { card, client } = await peers.get(name);
        // A card is public, so the token is tried on a call that starts nothing. A peer need not have it.
        await client
          .listTasks(ListTasksRequest.fromJSON({ pageSize: 1 }), { signal: AbortSignal.timeout(PEER_TIMEOUT_MS) })
          .catch((error: unknown) => (error instanceof A2AError ? undefined : Promise.reject(error)));
        const absent = skills.filter((id) => !card.skills.some((skill) => skill.id === id));
        if (absent.length > 0) throw new Error(`Its card does not offer ${absent.join(", ")}.`);
        return `${card.name} ${card.version}`;
      },
      `See [peers.${name}] in the settings.`,
    );
  }
}
