import type { Settings } from "../config/settings.ts";
import type { TokenSources } from "../secrets/named-token.ts";
import type { Peer } from "./connect-peer.ts";

export type PeerSources = TokenSources & { settings: Settings };

const CARD_FRESH_MS = 60_000;

/** The other agents that the settings name. No other is ever called. */
export class Peers {
  readonly #sources: PeerSources;
  readonly #known = new Map<string, { until: number; peer: Promise<Peer> }>();

  constructor(sources: PeerSources) {
    this.#sources = sources;
  }

  get names(): string[] {
    return Object.keys(this.#sources.settings.peers);
  }

  /** Finds the peer by its card, which is kept for a minute. */
  get(name: string): Promise<Peer> {
    const known = this.#known.get(name);
    if (known && known.until > Date.now()) return known.peer;
    const peer = import("./connect-peer.ts").then(({ connectPeer }) => connectPeer(name, this.#sources));
    this.#known.set(name, { until: Date.now() + CARD_FRESH_MS, peer });
    peer.catch(() => this.#known.delete(name));
    return peer;
  }
}
