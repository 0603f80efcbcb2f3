import { readFileSync } from "node:fs";
import { AgentCard } from "@a2a-js/sdk";
import type { Caller } from "../base/caller.ts";
import { packageFile } from "../base/package-files.ts";
import type { Settings } from "../config/settings.ts";
import type { ServerStatus } from "../lsp/language-servers.ts";
import { inputSchemaOf, type SkillSet } from "../tasks/skill-set.ts";

/** A2A has no field for a skill's input schema or a worker's resources, so they travel as extensions. */
const INPUT_SCHEMAS = "urn:codetether:skill-input-schemas:v1";
export const RESOURCES = "urn:codetether:resources:v1";

interface CardJson {
  supportedInterfaces: { url: string; protocolBinding: string; protocolVersion: string }[];
  capabilities: object;
}

export type Resources = {
  workspaces: string[];
  models: string[];
  modelChoices: string[];
  languageServers: ServerStatus[];
};

export interface CardOptions {
  settings: Settings;
  skills: SkillSet;
  sign: ((card: AgentCard) => Promise<AgentCard>) | undefined;
  resourcesOf(caller: Caller): Promise<Resources>;
}

/** agent-card.json, with live addresses and the skills that can run now. */
export class Cards {
  readonly #options: CardOptions;
  readonly #template: CardJson;
  /** The worker's address, for clients whose own way to it is not known. */
  baseUrl: string;
  grpcPort: number | undefined;
  /** The card without its skills. */
  readonly outline: AgentCard;

  constructor(options: CardOptions) {
    const { server } = options.settings;
    this.#options = options;
    this.#template = JSON.parse(readFileSync(packageFile("agent-card.json"), "utf8"));
    this.baseUrl = server.public_url ?? urlOf(server, server.port);
    this.grpcPort = server.grpc_port;
    this.outline = AgentCard.fromJSON(this.#frame(this.baseUrl));
  }

  public(baseUrl?: string): Promise<AgentCard> {
    return this.#build(undefined, baseUrl);
  }

  /** Has only the caller's skills, and adds its workspaces and the models. */
  extended(caller: Caller, baseUrl?: string): Promise<AgentCard> {
    return this.#build(caller, baseUrl);
  }

  async #build(caller: Caller | undefined, baseUrl = this.baseUrl): Promise<AgentCard> {
    const { skills: skillSet, resourcesOf, sign } = this.#options;
    const skills = (await skillSet.readiness(caller)).filter(({ missing }) => !missing).map(({ skill }) => skill);
    const schemas = Object.fromEntries(skills.map((skill) => [skill.id, inputSchemaOf(skill) ?? { type: "object" }]));
    const extensions = [
      { uri: INPUT_SCHEMAS, description: "The JSON Schema of each skill's input, by skill id.", params: schemas },
      ...(caller
        ? [
            {
              uri: RESOURCES,
              description: "Your workspaces, the models in use and on offer, and the language servers.",
              params: await resourcesOf(caller),
            },
          ]
        : []),
    ];
    const frame = this.#frame(baseUrl);
    const card = AgentCard.fromJSON({
      ...frame,
      capabilities: { ...frame.capabilities, extensions },
      skills: skills.map(({ id, name = id, description, tags = [id], examples = [JSON.stringify({ skill: id })] }) => ({
        id,
        name,
        description,
        tags,
        examples,
      })),
    });
    return sign ? sign(card) : card;
  }

  #frame(baseUrl: string): CardJson {
    const base = baseUrl.replace(/\/$/, "");
    const supportedInterfaces = this.#template.supportedInterfaces.map((entry) => {
      const { protocol, pathname } = new URL(entry.url);
      return { ...entry, url: (protocol === "ws:" ? base.replace(/^http/, "ws") : base) + pathname };
    });
    for (const protocolVersion of this.grpcPort === undefined ? [] : ["1.0", "0.3"]) {
      supportedInterfaces.push({
        url: `${new URL(base).hostname}:${this.grpcPort}`,
        protocolBinding: "GRPC",
        protocolVersion,
      });
    }
    const open = this.#options.settings.auth.required ? {} : { securitySchemes: {}, securityRequirements: [] };
    return { ...this.#template, ...open, supportedInterfaces };
  }
}

export function urlOf({ host, tls }: Settings["server"], port: number): string {
  return `${tls ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** The card with 0.3's fields beside 1.0's, for a client that did not say which it speaks. */
export function withLegacyFields(card: AgentCard): object {
  const legacy = card.supportedInterfaces.filter(({ protocolVersion }) => protocolVersion === "0.3");
  const json = AgentCard.toJSON(card) as { securitySchemes?: { bearer: object } };
  const security = json.securitySchemes && {
    securitySchemes: { bearer: { ...json.securitySchemes.bearer, type: "http", scheme: "bearer" } },
    security: [{ bearer: [] }],
  };
  return {
    ...json,
    ...security,
    protocolVersion: "0.3.0",
    url: legacy[0]?.url,
    preferredTransport: legacy[0]?.protocolBinding,
    additionalInterfaces: legacy.map(({ url, protocolBinding }) => ({ url, transport: protocolBinding })),
    supportsAuthenticatedExtendedCard: true,
  };
}
