import { signal } from '@preact/signals';

export interface Progress {
  label: string;
  /** From 0 to 1, where it is known. */
  share?: number;
}

export type Report = (progress: Progress) => void;

export interface Attempt {
  /** Fires when it is given up. */
  signal: AbortSignal;
  report: Report;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Work that the page shows the progress and the failure of. Starting it again gives up the earlier attempt. */
export class Task {
  readonly progress = signal<Progress>();
  readonly error = signal<string>();
  #attempt?: AbortController;

  /** `failure` goes before the message of whatever `work` throws. */
  start(label: string, failure: string, work: (attempt: Attempt) => Promise<void>): void {
    this.stop();
    const attempt = (this.#attempt = new AbortController());
    const report: Report = (progress) => {
      if (this.#attempt === attempt) this.progress.value = progress;
    };
    const finish = (error?: string) => {
      if (this.#attempt !== attempt) return;
      this.#attempt = this.progress.value = undefined;
      this.error.value = error;
    };
    report({ label });
    work({ signal: attempt.signal, report }).then(
      () => finish(),
      (error) => finish(`${failure}: ${messageOf(error)}`),
    );
  }

  stop(): void {
    this.#attempt?.abort();
    this.#attempt = this.progress.value = this.error.value = undefined;
  }
}
