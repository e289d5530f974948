import type { Effect } from "../../task/owed.js";
import { askApprover } from "./ask-approver.js";
import { clean } from "./clean.js";
import { commit } from "./commit.js";
import type { EffectContext } from "./context.js";
import { deliver } from "./deliver.js";
import { follow } from "./follow.js";
import { notify } from "./notify.js";
import { review } from "./review.js";
import { wake, watch } from "./timers.js";
import { visitForge } from "./visit-forge.js";
import { check, prepare, rewind, sync } from "./worktree.js";

const PLAIN = { follow, prepare, commit, rewind, sync, check, review, watch, clean, forge: visitForge };

export async function perform(effect: Effect, context: EffectContext): Promise<void> {
  switch (effect.type) {
    case "admit":
      await context.admit(context.task, context.signal);
      return context.report({ type: "started" });
    case "execute":
      await context.holder.fill().started;
      return;
    case "deliver":
      return deliver(effect.delivery, context);
    case "ask-approver":
      return askApprover(effect.id, effect.request, context);
    case "wake":
      return wake(effect.at, context);
    case "notify":
      return notify(effect.alert, context);
    default:
      return PLAIN[effect.type](context);
  }
}
