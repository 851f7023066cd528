// Lets the event loop turn during long work.
import { throwIfAborted } from './abort.js';

/** Under the 50 ms that browsers count as a long task. */
const MS_BETWEEN_PAUSES = 30;

/** For work that has gone on since this `Date.now()`. */
export const isPauseDue = (since: number, ms = MS_BETWEEN_PAUSES): boolean => Math.abs(Date.now() - since) >= ms;

/** A step of a load may take longer than one of a run, so it leaves more room. */
const MS_BETWEEN_PAUSES_OF_LOAD = 20;

/** To be awaited between the steps of one load. It pauses now and then, and throws once the signal has aborted. */
export type Pace = (ms?: number) => Promise<void> | undefined;

export function paceFor(signal: AbortSignal | undefined): Pace {
  let since = Date.now();
  const resume = () => {
    throwIfAborted(signal);
    since = Date.now();
  };
  return (ms = MS_BETWEEN_PAUSES_OF_LOAD) => (isPauseDue(since, ms) ? pause().then(resume) : undefined);
}

/** setTimeout would wait 4 ms. */
export function pause(): Promise<void> {
  const host = globalThis as Partial<typeof globalThis>;
  return new Promise((resolve) => {
    if (host.setImmediate) {
      host.setImmediate(resolve);
    } else if (host.MessageChannel) {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        port1.close();
        resolve();
      };
      port2.postMessage(0);
    } else {
      resolve();
    }
  });
}
