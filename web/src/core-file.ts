// The type of an import of weftnn/core.wasm or weftnn/core-threads.wasm.
import type { Source } from './sources/source.js';

/** A URL, bytes or a compiled module, as the bundler or host decides. The option `wasm` takes each. */
declare const core: Source | WebAssembly.Module;
export default core;
