// Writes a run of Vitest to TestGen's journal.
import { appendFileSync } from "node:fs";

const write = (entry) => appendFileSync(process.env.TESTGEN_JOURNAL, `${JSON.stringify(entry)}\n`);
const said = (errors = []) => errors.map((error) => `${error.name ?? "Error"}: ${error.message}`).join("\n");

function report(task, titles, file, above) {
  const { state, errors, duration, note } = task.result ?? {};
  if (task.tasks) {
    for (const each of task.tasks) report(each, [...titles, each.name], file, said(errors) || above);
    if (errors?.length && !task.tasks.length) write({ file, error: said(errors) });
    else if (errors?.length && task.tasks.every((each) => each.result?.state === "pass")) write({ file, error: said(errors) });
    return;
  }
  // A test is marked as skipped when the set-up of its group has failed.
  const unrun = above && !["skip", "todo"].includes(task.mode) ? "error" : "skipped";
  const status = { pass: "passed", fail: "failed" }[state] ?? unrun;
  write({ file, titles, status, message: said(errors) || (status === "error" ? above : note), ms: duration });
}

export default class Reporter {
  #ended = new Set();

  #end(file) {
    if (this.#ended.has(file)) return;
    this.#ended.add(file);
    report(file, [], file.filepath, "");
    // A worker that dies leaves its file without a result.
    if (["pass", "fail", "skip", "todo"].includes(file.result?.state)) write({ ended: file.filepath });
    else write({ begun: file.filepath });
  }

  #finish(files, errors) {
    for (const file of files) this.#end(file);
    const died = files.some((file) => !["pass", "fail", "skip", "todo"].includes(file.result?.state));
    for (const error of died ? [] : errors) write({ file: error.VITEST_TEST_PATH ?? "", error: `Unhandled: ${said([error])}` });
    write({ finished: true });
    this.#ended.clear();
  }

  onTestModuleCollected(module) {
    write({ begun: module.moduleId });
  }

  onTaskUpdate() {
    write({});
  }

  onTestModuleEnd(module) {
    this.#end(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.isModern = true;
    this.#finish(modules.map((module) => module.task), errors);
  }

  // Before Vitest 3.
  onFinished(files = [], errors = []) {
    if (!this.isModern) this.#finish(files, errors);
  }
}
