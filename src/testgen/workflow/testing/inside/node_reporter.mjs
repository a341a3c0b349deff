// Reports a run of `node --test` as CTRF. Node 20's own JUnit reporter does not say which file a test is in.
import { resolve } from "node:path";

export default async function* report(events) {
  const tests = [];
  const errors = [];
  const names = [];
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, names.length, data.name);
    if (type === "test:stderr") printed.set(data.file, (printed.get(data.file) ?? "") + data.message);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const message = error ? String(error.cause?.stack ?? error.cause ?? error.message) : "";
    // A file with no tests, or one that does not load, is reported as if it were a test.
    const isFile = data.nesting === 0 && resolve(data.name) === (data.file ?? resolve(data.name));
    if (isFile || data.details?.type === "suite") {
      const said = (isFile && (printed.get(data.file) ?? printed.get(data.name))) || message;
      if (error && error.failureType !== "subtestsFailed") errors.push(`${data.name}: ${said}`);
      continue;
    }
    tests.push({
      filePath: data.file,
      name: [...names.slice(0, data.nesting), data.name].join(" > "),
      status: data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed",
      message,
    });
  }
  yield JSON.stringify({ results: { tests, extra: { errors } } });
}
