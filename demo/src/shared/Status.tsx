import type { Task } from './task.js';

export function Alert({ children }: { children: string | undefined }) {
  return children ? (
    <p class="alert" role="alert">
      {children}
    </p>
  ) : null;
}

export function Status({ task }: { task: Task }) {
  const progress = task.progress.value;
  if (!progress) return <Alert>{task.error.value}</Alert>;
  // Keyed, since a bar that has had a value doesn't go back to having none.
  return (
    <label class="busy">
      {progress.share === undefined ? <progress key="open" /> : <progress key="known" value={progress.share} />}
      {progress.label}…
    </label>
  );
}
