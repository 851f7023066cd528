import { signal } from '@preact/signals';
import { isDownloadError, messageOf } from './errors.js';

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

export interface Failure {
  message: string;
  /** Set if another try may go better. */
  retry?: () => void;
}

/** Work that the page shows the progress and the failure of. Starting it again gives up the earlier attempt. */
export class Task {
  readonly progress = signal<Progress>();
  readonly error = signal<Failure>();
  #attempt?: AbortController;
  #outcome = Promise.resolve(true);

  /** `failure` goes before the message of whatever `work` throws. */
  start(label: string, failure: string, work: (attempt: Attempt) => Promise<void>): void {
    this.stop();
    const attempt = (this.#attempt = new AbortController());
    const report: Report = (progress) => {
      if (this.#attempt === attempt) this.progress.value = progress;
    };
    const finish = (error?: Failure) => {
      if (this.#attempt !== attempt) return;
      this.#attempt = this.progress.value = undefined;
      this.error.value = error;
    };
    const retry = () => this.start(label, failure, work);
    report({ label });
    const working = work({ signal: attempt.signal, report });
    this.#outcome = working.then(
      () => true,
      () => false,
    );
    working.then(
      () => finish(),
      (error) =>
        finish({ message: `${failure}: ${messageOf(error)}`, retry: isDownloadError(error) ? retry : undefined }),
    );
  }

  /** Whether the newest attempt ends well. */
  succeeds(): Promise<boolean> {
    return this.#outcome;
  }

  stop(): void {
    this.#attempt?.abort();
    this.#attempt = this.progress.value = this.error.value = undefined;
  }
}
