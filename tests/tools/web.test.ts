import { expect, test } from "vitest";
import { play } from "../support/assist.ts";
import { call } from "../support/scripted-model.ts";
import { site } from "../support/site.ts";

const page = (type: string, body: string | Buffer) => (_request, response) =>
  response.writeHead(200, { "content-type": type }).end(body);
const fetches = (...urls: string[]) => urls.map((url) => call("web_fetch", { url }));

test("web_fetch gives Markdown or text, and says why when it can't", async () => {
  const html = '<script>x()</script><h1>Caf\xE9</h1><p>See <a href="b">my_page</a></p><pre><b>a</b>\n  b</pre>';
  const { url } = await site({
    "/a": page("text/html; charset=ISO-8859-1", Buffer.from(html, "latin1")),
    "/moved": (_request, response) => response.writeHead(302, { location: "/plain" }).end(),
    "/plain": "<b>as it is</b>",
    "/image": page("image/png", "x"),
    "/huge": page("text/plain", Buffer.alloc(11 * 2 ** 20, "x")),
  });
  const urls = ["a", "moved", "image", "huge", "absent"].map((path) => `${url}/${path}`);
  const { told } = await play(fetches(...urls), { settings: { fetch: { allow: ["127.0.0.1"] } } });
  expect(told).toEqual([
    `# Café\n\nSee [my_page](${url}/b)\n\n\`\`\`\na\n  b\n\`\`\``,
    `[Redirected to ${url}/plain]\n<b>as it is</b>`,
    expect.stringContaining("image/png, which is not text"),
    expect.stringContaining("over 10 MB"),
    "Error: The server answered 404: No such page",
  ]);
});

test("by default it reaches no private address, by number or by name", async () => {
  const { url, requests } = await site({ "/": "private" });
  const { told } = await play(fetches(url, url.replace("127.0.0.1", "localhost"), "file:///a.txt"));
  expect(told.join("\n")).toMatch(/private or reserved.*\n.*private or reserved.*\n.*not an http/);
  expect(requests).toEqual([]);
});

test("the web tools are there only as the settings say", async () => {
  const { model } = await play([], { settings: { web_fetch: false } });
  expect(model.requests[0].tools.filter((name) => name.startsWith("web"))).toEqual([]);
});

test.each([
  ["searxng", "", { results: [{ title: "T", url: "U", content: "Snippet" }] }, undefined],
  ["brave", "/search", { web: { results: [{ title: "T", url: "U", description: "Snippet" }] } }, "brave-secret"],
])("web_search asks %s, whose address opens nothing to web_fetch", async (backend, path, answer, key) => {
  const { url, requests } = await site({ "/search": page("application/json", JSON.stringify(answer)) });
  const given = { settings: { web_search: { backend, url: url + path } }, env: { BRAVE_API_KEY: "brave-secret" } };
  const { told } = await play([call("web_search", { query: "a&b=c" }), ...fetches(url)], given);
  expect(told).toEqual(["T\nU\nSnippet", expect.stringContaining("private or reserved")]);
  expect(new URL(requests[0].url, url).searchParams.get("q")).toBe("a&b=c");
  expect(requests[0].headers["x-subscription-token"]).toBe(key);
});
