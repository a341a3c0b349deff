export function chunk(items, size) {
  const length = size < 1 ? 0 : Math.ceil(items.length / size);
  return Array.from({ length }, (_, n) => items.slice(n * size, (n + 1) * size));
}
