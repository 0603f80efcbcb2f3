/** A request got no answer from the peer, so it says nothing of the peer's tasks. */
export class PeerUnreachable extends Error {}
