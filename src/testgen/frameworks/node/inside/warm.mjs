// Runs Vitest or Jest on one version of the source after another, in one process.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [runner, ...flags] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(createRequire(`${process.cwd()}/_`).resolve(name)));

async function vitest() {
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const { createVitest, parseCLI } = await load("vitest/node");
  // A thread starts sooner than a process. Where the tests need a process, TestGen sees them fail and does without this.
  const instance = await createVitest("test", { ...parseCLI(["vitest", ...flags]).options, watch: false, pool: "threads", bail: 1 });
  await (instance.standalone ?? instance.init).call(instance);
  const all = await instance.globTestSpecifications();
  return (files, changed) => {
    for (const path of changed) instance.invalidateFile(path);
    return instance.runTestSpecifications(all.filter((each) => files.includes(each.moduleId)));
  };
}

async function jest() {
  const { run } = await load("jest");
  process.env.NODE_ENV ??= "test";
  return (files) => run([...flags, "--runInBand", "--runTestsByPath", ...files]);
}

const run = await { vitest, jest }[runner]();
for (const { write, files } of JSON.parse(readFileSync(new URL("jobs.json", import.meta.url)))) {
  for (const [path, text] of Object.entries(write)) writeFileSync(path, text);
  appendFileSync(process.env.TESTGEN_JOURNAL, '{"job":true}\n');
  await run(files, Object.keys(write));
}
process.reallyExit(0);
