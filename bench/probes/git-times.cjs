// Loaded into a daemon: notes from when to when each of its git processes ran, one line each in $BATON_HOME/git.log.
const { subscribe } = require("node:diagnostics_channel");
const { appendFileSync } = require("node:fs");

subscribe("child_process", ({ process: child }) =>
  child.once("spawn", () => {
    const start = Date.now();
    if (child.spawnfile !== "git") return;
    child.once("exit", () => appendFileSync(`${process.env.BATON_HOME}/git.log`, `${start} ${Date.now()}\n`));
  }),
);
