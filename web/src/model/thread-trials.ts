import { type Feed, isData } from './signature.js';

/** Of each kind in a trial. The fastest counts, as the first finds its data in the wrong caches. */
const RUNS = 3;
/** Longer runs gain from threads, and slowing one down for a trial would show. */
const LONGEST_MS = 2;
const MOST_RUNS_BETWEEN_TRIALS = 512;
const CLEAR_GAIN = 0.95;

const addLength = (sum: number, feed: Feed) => sum + (isData(feed) ? feed.data.length : 0);

/**
 * Finds out, now and then, whether a short run is faster on one thread. That depends on how far apart the cores are and
 * how long workers take to wake, which no host tells. The results are the same either way.
 */
export class ThreadTrials {
  /** For the run in progress. */
  threads: number;
  #chosen: number;
  #other = 1;
  #interval = 8;
  /** It counts up to 0 between trials. */
  #position = -this.#interval;
  #fastest: [chosen: number, other: number] = [Infinity, Infinity];
  #elements = 0;
  #startMs = 0;

  constructor(threads: number) {
    this.threads = this.#chosen = threads;
  }

  beginRun(inputs: readonly Feed[]): void {
    const elements = inputs.reduce(addLength, 0);
    // What was found out holds for one size.
    if (elements !== this.#elements) {
      this.#elements = elements;
      if (this.#chosen === 1) this.#swap();
      this.#endTrial();
    }
    if (this.#position >= 0) this.#startMs = performance.now();
    this.threads = this.#position >= RUNS ? this.#other : this.#chosen;
  }

  endRun(): void {
    if (this.#position++ < 0) return;
    const kind = this.#position > RUNS ? 1 : 0;
    this.#fastest[kind] = Math.min(this.#fastest[kind], performance.now() - this.#startMs);
    const [chosen, other] = this.#fastest;
    if (this.#position === RUNS && this.#chosen > 1 && chosen > LONGEST_MS) this.#endTrial();
    if (this.#position < 2 * RUNS) return;
    if (other < chosen * CLEAR_GAIN) this.#swap();
    this.#endTrial();
  }

  #swap(): void {
    [this.#chosen, this.#other] = [this.#other, this.#chosen];
  }

  #endTrial(): void {
    this.#interval = Math.min(2 * this.#interval, MOST_RUNS_BETWEEN_TRIALS);
    this.#position = -this.#interval;
    this.#fastest = [Infinity, Infinity];
  }
}
