import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Failure, Task } from './task.js';

export function Alert({ children }: { children: ComponentChildren }) {
  return children ? (
    <p class="alert" role="alert">
      {children}
    </p>
  ) : null;
}

/** It scrolls into view, since what failed may have been started from anywhere on the page. */
function FailureNotice({ failure }: { failure: Failure }) {
  const notice = useRef<HTMLDivElement>(null);
  useEffect(() => void notice.current!.scrollIntoView({ block: 'nearest' }), [failure]);
  return (
    <div ref={notice} class="failure">
      <Alert>{failure.message}</Alert>
      {failure.retry && (
        <button type="button" onClick={failure.retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows nothing while the task is at work. */
export function FailureOf({ task }: { task: Task }) {
  const failure = task.error.value;
  return failure ? <FailureNotice failure={failure} /> : null;
}

export function Status({ task }: { task: Task }) {
  const progress = task.progress.value;
  if (!progress) return <FailureOf task={task} />;
  // Keyed, since a bar that has had a value doesn't go back to having none.
  return (
    <label class="busy">
      {progress.share === undefined ? <progress key="open" /> : <progress key="known" value={progress.share} />}
      {progress.label}…
    </label>
  );
}
