// Which of the kinds in core/ahead/hosts.cpp this host is. wasm/module_compiler.cpp asks the same for `load`.
import type { Description } from './description.js';

/** An engine without 64-bit tables is old enough to do all of a loop's loads first. */
const TABLE_64 = [0, 97, 115, 109, 1, 0, 0, 0, 4, 4, 1, 0x70, 4, 0];

const SUM_OF_WEIGHTS = 2 * (-128 - 127);

/** `probe` is one of the description's two. */
export function nameHost(probe: WebAssembly.Module, isRelaxed: boolean, isOlder: boolean): string {
  const exports = new WebAssembly.Instance(probe).exports as { memory: WebAssembly.Memory; probe(on: 1): void };
  exports.probe(1);
  const [nan = 0, signedSum, unsignedSum] = new Int32Array(exports.memory.buffer, 0, 3);
  const isX86 = nan < 0;
  const hasDot = isX86 ? unsignedSum === SUM_OF_WEIGHTS * 255 : signedSum === SUM_OF_WEIGHTS * -128;
  return `${isX86 ? 'x86' : 'arm'}-${isRelaxed ? (hasDot ? 'dot' : 'relaxed') : 'plain'}${isOlder ? '-older' : ''}`;
}

export function findHost({ probes: [relaxed, plain] }: Description, allowsRelaxed: boolean): string {
  const isValid = (bytes: number[]) => WebAssembly.validate(new Uint8Array(bytes));
  const isRelaxed = allowsRelaxed && isValid(relaxed);
  return nameHost(new WebAssembly.Module(new Uint8Array(isRelaxed ? relaxed : plain)), isRelaxed, !isValid(TABLE_64));
}
