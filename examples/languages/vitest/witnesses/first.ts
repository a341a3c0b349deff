export function parseQuery(text: string): Record<string, string> {
  const found: Record<string, string> = {};
  for (const [key, value] of new URLSearchParams(text)) found[key] ??= value;
  return found;
}
