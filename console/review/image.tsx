import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FileChange, Task } from "../../src/protocol/task.js";
import { routesRoot } from "../data/scope.js";
import { exact } from "../text/visible.js";

/** The turns that bound a diff. Without them, it goes from the base to the files as they are. */
export interface Range {
  turn?: number;
  sinceTurn?: number;
}

function Picture({ task, path, query, caption }: { task: Task; path: string; query: string; caption: string }): VNode {
  const [failed, setFailed] = useState<string>();
  // `at` gives each commit an address of its own, so that the picture is fetched anew.
  const source = `${routesRoot()}/tasks/${task.id}/image?${new URLSearchParams({ path })}&${query}&at=${task.result?.commit}`;
  if (failed === source) return <p class="dim">A binary file.</p>;
  return (
    <figure>
      <figcaption class="dim">{caption}</figcaption>
      <img src={source} alt={`${exact(path)}: ${caption}`} onError={() => setFailed(source)} />
    </figure>
  );
}

/** A binary file: its pictures before and after, if it has any. */
export function Binary({ task, file, range }: { task: Task; file: FileChange; range: Range }): VNode {
  const { path, from = path, status } = file;
  if ((range.turn ?? task.result) === undefined || !/\.(png|jpe?g|gif|webp)$/i.test(path))
    return <p class="line hunk">A binary file.</p>;
  const after = range.turn ? `turn=${range.turn}` : "";
  const before = range.sinceTurn ? `turn=${range.sinceTurn}` : `base=true&${after}`;
  return (
    <div class="pictures">
      {status !== "added" && <Picture task={task} path={from} query={before} caption="Before" />}
      {status !== "deleted" && <Picture task={task} path={path} query={after} caption="As committed" />}
    </div>
  );
}
