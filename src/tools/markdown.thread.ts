import { parentPort, workerData } from "node:worker_threads";
import TurndownService from "turndown";

declare global {
  /** What is used of turndown's elements. The project is compiled without the DOM's types. */
  interface HTMLElement {
    getAttribute(name: string): string | null;
    readonly textContent: string | null;
  }
}

const { html, url } = workerData as { html: string; url: string };

const turndown = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
  .remove(["script", "style", "noscript", "template", "iframe", "nav", "footer"])
  .addRule("images", { filter: "img", replacement: (_text, image) => image.getAttribute("alt") ?? "" })
  .addRule("code", { filter: "pre", replacement: (_text, block) => `\n\n\`\`\`\n${block.textContent}\n\`\`\`\n\n` })
  .addRule("rows", { filter: "tr", replacement: (cells) => `|${cells}\n` })
  .addRule("cells", { filter: ["td", "th"], replacement: (text) => ` ${text.trim()} |` })
  .addRule("links", {
    filter: "a",
    replacement(text, link): string {
      const target = link.getAttribute("href") ?? "#";
      const leadsAway = text.trim() && !target.startsWith("#") && URL.canParse(target, url);
      return leadsAway ? `[${text}](${new URL(target, url)})` : text;
    },
  });
// The reader is a model, which would copy the backslashes into names.
turndown.escape = (text) => text;

parentPort?.postMessage(turndown.turndown(html));
