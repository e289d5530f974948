// Loaded into a daemon: notes when it asked for each git process, when that ran and when it ended, in $BATON_HOME/git.log.
const { subscribe } = require("node:diagnostics_channel");
const { appendFileSync } = require("node:fs");

subscribe("child_process", ({ process: child }) => {
  const asked = Date.now();
  child.once("spawn", () => {
    const started = Date.now();
    if (child.spawnfile !== "git") return;
    child.once("exit", () =>
      appendFileSync(`${process.env.BATON_HOME}/git.log`, `${asked} ${started} ${Date.now()}\n`),
    );
  });
});
