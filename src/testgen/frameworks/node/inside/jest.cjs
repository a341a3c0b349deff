// Writes a run of Jest to TestGen's journal.
const { appendFileSync } = require("node:fs");

const write = (entry) => appendFileSync(process.env.TESTGEN_JOURNAL, `${JSON.stringify(entry)}\n`);
const STATUSES = { pending: "skipped", todo: "skipped", disabled: "skipped" };

module.exports = class Reporter {
  #begun = new Set();

  onTestCaseStart({ path }) {
    write(this.#begun.has(path) ? {} : { begun: path });
    this.#begun.add(path);
  }

  onTestResult({ path: file }, result) {
    for (const { ancestorTitles, title, status, failureMessages, duration } of result.testResults) {
      const titles = [...ancestorTitles, title];
      write({ file, titles, status: STATUSES[status] ?? status, message: failureMessages.join("\n"), ms: duration });
    }
    const error = result.testExecError && (result.failureMessage || result.testExecError.message);
    if (/child process exceptions|process was terminated/.test(error)) write({ exited: file });
    else if (error) write({ file, error });
    write({ ended: file });
  }

  onRunComplete() {
    write({ finished: true });
  }
};
