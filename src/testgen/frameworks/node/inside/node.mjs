// Writes a run of `node --test` to TestGen's journal.
import { appendFileSync } from "node:fs";
import { resolve } from "node:path";

const write = (entry) => appendFileSync(process.env.TESTGEN_JOURNAL, `${JSON.stringify(entry)}\n`);
const isSet = (mark) => mark !== undefined && mark !== false;

function said(error) {
  const cause = error?.cause ?? error;
  return cause?.message ? `${cause.name ?? "Error"}: ${cause.message}` : String(cause ?? "");
}

function statusOf(hasFailed, { skip, todo, details }) {
  if (isSet(skip)) return "skipped";
  if (isSet(todo)) return hasFailed ? "xfailed" : "xpassed";
  if (!hasFailed) return "passed";
  return /hookFailed|cancelledByParent/.test(details?.error?.failureType) ? "error" : "failed";
}

export default async function* report(events) {
  const titles = [];
  const below = []; // by depth: whether a subtest of the test in hand has failed, if it has any
  let file = "";
  let printed = "";
  for await (const { type, data } of events) {
    // Files are reported one after another, and each begins with a line from `preload.cjs`.
    const begun = type === "test:stdout" && /^testgen: (.+)$/m.exec(data.message);
    if (begun) {
      if (file) write({ ended: file });
      [file, printed] = [begun[1], ""];
      write({ begun: file });
    }
    if (type === "test:stderr") printed += data.message;
    if (type === "test:start") {
      titles.splice(data.nesting, titles.length, data.name);
      below[data.nesting] = undefined;
    }
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, duration_ms: ms, type: kind } = data.details ?? {};
    // A file with no tests, or one that does not load, is reported as if it were a test.
    if (data.nesting === 0 && [file, data.file].includes(resolve(data.name))) {
      if (error?.signal) write({ exited: resolve(data.name) });
      else if (error && error.failureType !== "subtestsFailed") write({ file: resolve(data.name), error: printed || said(error) });
      continue;
    }
    const status = statusOf(type === "test:fail", data);
    const hasFailed = status === "failed" || status === "error";
    const isExplained = below[data.nesting] === true || (below[data.nesting] === false && !hasFailed);
    for (let depth = 0; depth < data.nesting; depth++) below[depth] = Boolean(below[depth]) || hasFailed;
    if (kind === "suite" && hasFailed && !isExplained) write({ file, error: said(error) });
    // A test with subtests is told only if it adds something to them.
    if (kind === "suite" || isExplained) continue;
    const reason = [data.skip, data.todo].find((each) => typeof each === "string");
    write({ file, titles: [...titles.slice(0, data.nesting), data.name], status, message: said(error) || reason, ms });
  }
  if (file) write({ ended: file });
  write({ finished: true });
}
