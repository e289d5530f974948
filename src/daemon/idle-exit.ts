import type { Listener } from "../server/listen.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { keepsDaemon } from "../task/forge-work.js";

/** Calls `exit` once no task has changed for that long, and none runs, is to be merged or is followed on a forge, no ticket is open and no client is connected. */
export function exitWhenIdle(
  { core, queries }: Supervisor,
  listener: Listener,
  idleMs: number,
  exit: () => void,
): () => void {
  let changes = 0;
  const timer = setTimeout(async () => {
    const before = changes;
    const load = await queries.load().catch(() => undefined);
    const awaited = await core.store.list({ active: true }).then(
      (tasks) => tasks.some((task) => task.queued || keepsDaemon(task)),
      () => true,
    );
    if (!awaited && load?.running === 0 && load.openTickets === 0 && listener.busy === 0 && changes === before) exit();
    else timer.refresh();
  }, idleMs);
  const stopListening = core.writer.listen(undefined, () => {
    changes++;
    timer.refresh();
  });
  return () => {
    stopListening();
    clearTimeout(timer);
  };
}
