import { load } from 'weftnn';
import threadsUrl from 'weftnn/core-threads.wasm?url';
import plainUrl from 'weftnn/core.wasm?url';
import type { Engine } from './engine.js';

export const engine: Engine = {
  urls: (threads) => [threads > 1 ? threadsUrl : plainUrl],
  start: (wasm, { model, data }, threads) => load(model, { wasm, threads, externalData: data }),
};
