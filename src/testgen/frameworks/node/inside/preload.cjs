// Loaded into each file's process by `node --test`, which takes a file that calls process.exit(0) for one that passed.
const { appendFileSync, writeSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const { TESTGEN_JOURNAL: journal, NODE_TEST_CONTEXT: context, TESTGEN_TEST_FILE: outer } = process.env;
if (context && isMainThread && !outer) {
  const file = (process.env.TESTGEN_TEST_FILE = process.argv[1]);
  writeSync(1, `testgen: ${file}\n`);
  let isDone = process.execArgv.includes("--test-force-exit");
  process.on("beforeExit", () => (isDone = true));
  process.on("exit", () => isDone || appendFileSync(journal, `${JSON.stringify({ exited: file })}\n`));
}
