export function chunk(items, size) {
  if (size < 1) throw new RangeError("size must be positive");
  return items.length ? [items.slice(0, size), ...chunk(items.slice(size), size)] : [];
}
