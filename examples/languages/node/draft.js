import assert from "node:assert/strict";
import { test } from "node:test";
import { chunk } from "./chunk.js";

test("keeps a shorter last chunk", () => {
  const items = [1, 2, 3];
  assert.deepEqual(chunk(items, 2), [[1, 2], [3]]);
});

test("pads the last chunk", () => {
  assert.deepEqual(chunk([1], 2), [[1, undefined]]);
});
