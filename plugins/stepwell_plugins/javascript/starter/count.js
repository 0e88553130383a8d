/**
 * Count the words of a text file. One with too few is rejected.
 * @param {Job} job
 * @param {Step} step
 */
function run(job, step) {
  const words = job.readText().split(/\s+/).filter(Boolean).length;
  job.set("words", words);
  step.getLogger().info(`${job.getName()} has ${words} words`);
  if (words < step.argument("least", 1)) job.fail("too few words");
}
