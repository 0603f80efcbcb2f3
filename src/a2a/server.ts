import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { atMost } from "../base/timers.ts";
import type { Settings } from "../config/settings.ts";
import { urlOf } from "./cards.ts";
import type { GrpcServer } from "./grpc-server.ts";
import { HttpRoutes, type RouteOptions } from "./http-routes.ts";

/** Connections past the limit are held just long enough to be told so. */
const CONNECTIONS_BEING_REFUSED = 256;
/** Longer than the idle time of common load balancers, which must be the side that closes. */
const KEEP_ALIVE_MS = 75_000;

export interface ListeningServer {
  url: string;
  close(): Promise<void>;
}

export interface TlsFiles {
  cert: Buffer;
  key: Buffer;
}

export async function listen(options: RouteOptions): Promise<ListeningServer> {
  const { server: settings, limits } = options.settings;
  const { server, tls } = await createListener(settings);
  const routes = new HttpRoutes(options);
  const sockets = new Set<Socket>();
  const overLimit = new WeakSet<object>();
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.maxConnections = limits.connections + CONNECTIONS_BEING_REFUSED;
  server.on(tls ? "secureConnection" : "connection", (socket: Socket) => {
    if (sockets.size >= limits.connections) return void overLimit.add(socket.setTimeout(5000));
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  server.on("request", (request, response) => void routes.serve(request, response, overLimit.has(request.socket)));
  server.on("upgrade", (request, socket, head) => void routes.upgrade(request, socket, head, overLimit.has(socket)));

  await once(server.listen(settings.port, settings.host), "listening").catch((error: unknown) => {
    const fix = codeOf(error) === "EADDRINUSE" ? "it is in use. Choose another with --port" : messageOf(error);
    throw new InputError(`Can't listen on ${urlOf(settings, settings.port)}: ${fix}.`);
  });
  let grpc: GrpcServer | undefined;
  const close = async (): Promise<void> => {
    routes.closeWebSockets();
    const closed = new Promise((resolve) => server.close(resolve));
    // A connection that is writing its last answer turns idle a moment later.
    const closingIdle = setInterval(() => server.closeIdleConnections(), 20);
    await atMost(1000, Promise.all([closed, grpc?.close()]));
    clearInterval(closingIdle);
    server.closeAllConnections();
    for (const socket of sockets) socket.destroy();
  };
  if (settings.grpc_port !== undefined) {
    grpc = await (await import("./grpc-server.ts")).listenForGrpc(options, tls).catch(async (error: unknown) => {
      await close();
      throw error;
    });
    options.cards.grpcPort = grpc.port;
  }
  const url = urlOf(settings, (server.address() as AddressInfo).port);
  options.cards.baseUrl = settings.public_url ?? url;
  return { url, close };
}

async function createListener({ tls: files }: Settings["server"]): Promise<{ server: Server; tls?: TlsFiles }> {
  if (!files) return { server: createServer() };
  try {
    const tls = { cert: await readFile(files.cert_file), key: await readFile(files.key_file) };
    return { server: (await import("node:https")).createServer(tls), tls };
  } catch (error) {
    throw new InputError(`Can't use the certificate and key in server.tls: ${messageOf(error)}.`);
  }
}
