import type { CompletionItem, CompletionList, Hover, SignatureHelp } from "vscode-languageserver-protocol";
import type { Inquiry } from "./inquiry.ts";
import type { Findings } from "./questions.ts";
import type { Origin } from "./survey.ts";

const COMPLETION_KINDS = (
  "text method function constructor field variable class interface module property unit value enum keyword snippet " +
  "color file reference folder enum-member constant struct event operator type-parameter"
).split(" ");

function markdownOf(content: Hover["contents"] | undefined): string {
  if (Array.isArray(content)) return content.map(markdownOf).filter(Boolean).join("\n\n");
  if (!content || typeof content === "string") return content?.trim() ?? "";
  return "language" in content ? `\`\`\`${content.language}\n${content.value}\n\`\`\`` : content.value.trim();
}

export async function hover(inquiry: Inquiry, { session, spot }: Origin): Promise<Findings> {
  const found = await inquiry.requestAt<Hover | null>(session, "hover", spot);
  return { hover: markdownOf(found?.contents) };
}

/** Most servers leave it to the editor to narrow the list down to what has been typed. */
export async function completion(inquiry: Inquiry, { session, spot }: Origin): Promise<Findings> {
  const found = await inquiry.requestAt<CompletionList | CompletionItem[] | null>(session, "completion", spot);
  const typed = spot.document.text.slice(spot.document.wordAt(spot.offset).start, spot.offset).toLowerCase();
  const order = (item: CompletionItem): string => `${item.sortText ?? ""}\0${item.label}`;
  const completions = (Array.isArray(found) ? found : (found?.items ?? []))
    .filter(({ label, filterText }) =>
      (filterText ?? label)
        .replace(/^[\s.?#]+/, "")
        .toLowerCase()
        .startsWith(typed),
    )
    .sort((a, b) => (order(a) < order(b) ? -1 : 1))
    .map(({ label, kind, detail }) => ({
      label: label.trim(),
      ...(kind && { kind: COMPLETION_KINDS[kind - 1] }),
      ...(detail && { detail }),
    }));
  return { completions };
}

export async function signatureHelp(inquiry: Inquiry, { session, spot }: Origin): Promise<Findings> {
  const help = await inquiry.requestAt<SignatureHelp | null>(session, "signatureHelp", spot);
  const signatures = (help?.signatures ?? []).map(({ label, parameters, activeParameter, documentation }, index) => {
    const active = index === (help?.activeSignature ?? 0);
    const parameter = active ? parameters?.[activeParameter ?? help?.activeParameter ?? 0]?.label : undefined;
    const text = markdownOf(documentation);
    return {
      label,
      active,
      ...(parameter && { activeParameter: typeof parameter === "string" ? parameter : label.slice(...parameter) }),
      ...(text && { documentation: text }),
    };
  });
  return { signatures };
}
