export function chunk(items, size) {
  if (size <= 0) throw new RangeError("no such size");
  const chunks = [];
  for (let start = 0; start < items.length; start += size) chunks.push(items.slice(start, start + size));
  return chunks;
}
