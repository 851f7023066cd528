// Lets the event loop turn during long work.

/** Under the 50 ms that browsers count as a long task. */
const MS_BETWEEN_PAUSES = 30;

/** For work that has gone on since this `Date.now()`. */
export const isPauseDue = (since: number): boolean => Math.abs(Date.now() - since) >= MS_BETWEEN_PAUSES;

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
