/** A repository's URL, fit to be shown or to name it. */
export function withoutCredentials(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//");
}
