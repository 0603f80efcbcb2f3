/** Names from the A2A project's WebSocket binding. */
export const WEBSOCKET_BINDING = "https://a2a-protocol.org/bindings/experimental-websocket/v1";
export const SUBPROTOCOL = "a2a.v1";
export const STREAM_END = "ws/StreamEnd";
export const CANCEL_STREAM = "ws/CancelStream";

export const CLOSE = { goingAway: 1001, binary: 1003, protocol: 4000, authentication: 4001, version: 4002 };
