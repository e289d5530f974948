import type { ComponentChildren, VNode } from "preact";
import { pullRequestState } from "../../src/protocol/describe-entry.js";
import type { PullRequest, Task } from "../../src/protocol/task.js";

const CI_TONES = { none: "", pending: "", success: "good", failure: "bad" };

/** The address comes from a forge, so it is a link only if it is the web's. */
function Outward({ url, children }: { url: string; children: ComponentChildren }): VNode {
  return (
    <a href={/^https?:\/\//i.test(url) ? url : undefined} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

export function PullRequestTag({ of, numbered }: { of: PullRequest; numbered?: true }): VNode {
  return (
    <span class={`tag ${of.state === "open" ? CI_TONES[of.ci] : ""}`}>
      {numbered && `#${of.number} `}
      {pullRequestState(of)}
    </span>
  );
}

export function ForgeLinks({ task: { issue, pullRequest } }: { task: Task }): VNode {
  return (
    <>
      {issue && <Outward url={issue.url}>Issue #{issue.number}</Outward>}
      {pullRequest && (
        <span class="pull-request">
          <Outward url={pullRequest.url}>Pull request #{pullRequest.number}</Outward>
          <PullRequestTag of={pullRequest} />
        </span>
      )}
    </>
  );
}
