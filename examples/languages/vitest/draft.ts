import { expect, test } from "vitest";
import { parseQuery } from "./query";

test.each([
  ["?a=1", { a: "1" }],
  ["", {}],
  ["n=1", { n: 1 }],
])("reads %j", (text, expected) => {
  expect(parseQuery(text)).toEqual(expected);
});

test("keeps the last of a repeated key", () => {
  expect(parseQuery("a=1&a=2")).toEqual({ a: "2" });
});
