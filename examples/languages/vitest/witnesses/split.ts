export function parseQuery(text: string): Record<string, string> {
  const pairs = text.replace(/^\?/, "").split("&").filter(Boolean);
  return Object.fromEntries(pairs.map((pair) => pair.split("=")).map(([key, value = ""]) => [key, value]));
}
