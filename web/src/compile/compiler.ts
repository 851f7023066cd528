// The way to the C++ in core/ahead, which is a side module so that no page downloads it.
import { readFile } from 'node:fs/promises';
import type { Address } from '../engine/bindings.js';
import type { Instance } from '../engine/instance.js';
import { linkSideModule } from '../engine/side-module.js';
import type { Tensor } from '../tensors/tensor.js';
import { type Description, WEIGHTS_FILE } from './standalone/description.js';

export interface FixedInputs {
  inputShapes: unknown;
  dimensions: unknown;
  constants: Record<string, Tensor>;
}

/** What wasm/compiler/compiler_bindings.cpp exports. */
interface CompilerBindings {
  compile(model: Address): void;
}

/** Returns the description, and the weights and modules by their files' names. It uses the network up. */
export async function runCompiler(instance: Instance, network: Address, fixedInputs: FixedInputs, state: unknown) {
  const files: Record<string, Uint8Array> = {};
  let description: Description | undefined;
  const view = (start: number, length: number) => Buffer.from(instance.heap, start >>> 0, length >>> 0);
  const take = (nameStart: number, nameLength: number, start: number, length: number) => {
    const name = String(view(nameStart, nameLength));
    if (name === 'description') description = JSON.parse(String(view(start, length))) as Description;
    else files[name === 'weights' ? WEIGHTS_FILE : `${name}.wasm`] = new Uint8Array(view(start, length));
  };
  const code = await readFile(new URL('../compiler.wasm', import.meta.url));
  const bindings = (await instance.call((core) =>
    linkSideModule(core, 'compiler.wasm', code, { take }),
  )) as CompilerBindings;
  instance.call((core) => {
    Object.assign(core.host, { fixedInputs });
    bindings.compile(core.createModel(network, true, [], false, state, {}));
  });
  return { description: description as Description, files };
}
