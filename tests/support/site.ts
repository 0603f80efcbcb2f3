import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** A web server on loopback. A string is a page of plain text. */
export async function site(pages: Record<string, string | RequestListener>) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const page = pages[request.url?.split("?")[0] ?? ""];
    if (typeof page === "function") return page(request, response);
    response.writeHead(page ? 200 : 404, { "content-type": "text/plain" }).end(page ?? "No such page");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}
