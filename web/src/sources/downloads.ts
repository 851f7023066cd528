/** All that one call has opened or was given to read, so that a failure or an abort can end the lot. */
export class Downloads {
  #stops: (() => unknown)[] | undefined = [];

  /** Work can outlast the failure, so what it opens later is stopped at once. */
  add(stop: () => unknown): void {
    if (this.#stops) this.#stops.push(stop);
    // A stream that has failed, or that something else is reading, refuses.
    else new Promise((resolve) => resolve(stop())).catch(() => undefined);
  }

  stop(): void {
    const stops = this.#stops ?? [];
    this.#stops = undefined;
    for (const stop of stops) this.add(stop);
  }
}
