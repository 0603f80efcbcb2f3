import { Writable } from "node:stream";
import { promisify } from "node:util";
import { LegacyA2AService, legacyGrpcService } from "@a2a-js/sdk/compat/v0_3/server/grpc";
import { A2AService, grpcService, type UserBuilder } from "@a2a-js/sdk/server/grpc";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { InputError, messageOf } from "../base/errors.ts";
import { atMost } from "../base/timers.ts";
import { Call, drained, type Reader } from "./call.ts";
import { urlOf } from "./cards.ts";
import type { RouteOptions } from "./http-routes.ts";
import { checkNesting } from "./json-body.ts";
import { requestedVersion, versionError } from "./json-rpc.ts";
import { asRefusal } from "./refusals.ts";
import type { TlsFiles } from "./server.ts";

export interface GrpcServer {
  port: number;
  close(): Promise<void>;
}

type GrpcCall = Parameters<UserBuilder>[0];

/** The gRPC binding in both versions: the SDK's services, behind our own limits and authentication. */
export async function listenForGrpc(
  { settings, handler, access, log }: RouteOptions,
  tls: TlsFiles | undefined,
): Promise<GrpcServer> {
  const { limits } = settings;
  const userBuilder: UserBuilder = async (call) => {
    const unsupported = versionError(requestedVersion(call.metadata.get("a2a-version")[0]?.toString()));
    // The status that A2A 1.0.0 and its conformance kit give this error. Clients go by its ErrorInfo.
    if (unsupported) throw Object.assign(unsupported, { transport: "grpc", status: status.UNIMPLEMENTED });
    try {
      const { caller } = await access.identify(call.metadata.get("authorization")[0]?.toString());
      access.count(caller);
      checkNesting(Buffer.from(JSON.stringify(call.request, withoutBytes)), limits.nesting);
      return new Call(caller, "grpc", grpcReader(call, limits.stall_seconds * 1000)).within(
        call.metadata.get("traceparent")[0],
      );
    } catch (error) {
      throw asRefusal(error, log, "grpc");
    }
  };

  const server = new Server({
    "grpc.max_receive_message_length": limits.body_mb * 2 ** 20,
    "grpc.max_concurrent_streams": limits.connections,
    "grpc.keepalive_time_ms": 30_000,
  });
  server.addService(A2AService, grpcService({ requestHandler: handler, userBuilder }));
  server.addService(LegacyA2AService, legacyGrpcService({ requestHandler: handler, userBuilder }));

  const credentials = tls
    ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
    : ServerCredentials.createInsecure();
  const address = urlOf(settings.server, settings.server.grpc_port ?? 0).replace(/^https?:\/\//, "");
  const port = await promisify(server.bindAsync.bind(server))(address, credentials).catch((error: unknown) => {
    throw new InputError(`Can't listen for gRPC on ${address} (server.grpc_port): ${messageOf(error)}.`);
  });
  return {
    port,
    async close(): Promise<void> {
      await atMost(500, new Promise((resolve) => server.tryShutdown(resolve)));
      server.forceShutdown();
    },
  };
}

function withoutBytes(_key: string, value: unknown): unknown {
  const { $case } = (value ?? {}) as { $case?: string };
  return $case === "raw" ? null : value;
}

function grpcReader(call: GrpcCall, stallMs: number): Reader {
  return {
    onClose: (listener) => (call.cancelled ? listener() : void call.once("cancelled", listener)),
    caughtUp(): Promise<void> | undefined {
      if (!(call instanceof Writable)) return undefined;
      return drained(call, stallMs, () => {
        call.emit("error", {
          code: status.RESOURCE_EXHAUSTED,
          details: "The stream was not being read. Subscribe to the task again.",
        });
        call.emit("cancelled");
      });
    },
  };
}
