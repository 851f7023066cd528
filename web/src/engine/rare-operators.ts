import type { Source } from '../sources/source.js';
import type { Bindings } from './bindings.js';
import { sideFile } from './side-file.js';
import { linkSideModule } from './side-module.js';

/** What wasm/operators/operators_bindings.cpp exports. */
interface OperatorsBindings {
  install(): void;
}

/** Returns a function that gives one core the operators that few models use. It fetches and links them only once. */
export function rareOperatorsFrom(source: Source | undefined): (core: Bindings) => Promise<void> {
  const read = sideFile('operators', source);
  let linking: Promise<unknown> | undefined;
  return async (core) => {
    const file = await read();
    ((await (linking ??= linkSideModule(core, 'operators.wasm', file))) as OperatorsBindings).install();
  };
}
