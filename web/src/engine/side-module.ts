// Adds an optional part of the C++ to a running core. wasm/toolchain/side-modules.mjs makes the files.
import { WeftError } from '../base/errors.js';
import type { Bindings } from './bindings.js';

/** After WebAssembly's own header, and the id, size and name of the first section. */
const HEADER_START = 17;
const ALIGNMENT = 16;
const UNSHARED = 1;
const SHARED = 3;

/** Imports that are each named by a number. */
const numbered = (find: (number: number) => unknown) => new Proxy({}, { get: (_, name) => find(Number(name)) });

/** Returns its exports. `host` has what its C++ declares with WEFT_IMPORT. It changes one of the bytes. */
export async function linkSideModule(
  core: Bindings,
  name: string,
  bytes: Uint8Array<ArrayBuffer>,
  host: WebAssembly.ModuleImports = {},
): Promise<unknown> {
  const header = new Uint32Array(4);
  new Uint8Array(header.buffer).set(bytes.subarray(HEADER_START, HEADER_START + header.byteLength));
  const [stamp, dataBytes = 0, tableSlots = 0, memoryFlags = 0] = header;
  if (WebAssembly.Module.customSections(core.module, `weftnn ${stamp}`).length === 0)
    throw new WeftError('read-failed', `the file is not the ${name} of this build of weftnn`);

  const table = core.exports.__indirect_function_table as WebAssembly.Table;
  const block = core._malloc(dataBytes + ALIGNMENT) >>> 0;
  if (!block) throw new WeftError('out-of-memory', `out of memory for ${name}`);
  const data = block + (-block & (ALIGNMENT - 1));
  const { buffer } = new Uint8Array(core.wasmMemory.buffer, data, dataBytes).fill(0);
  bytes[memoryFlags] = buffer instanceof ArrayBuffer ? UNSHARED : SHARED;
  const { instance } = await WebAssembly.instantiate(bytes, {
    env: { ...core.exports, __memory_base: data, __table_base: table.grow(tableSlots) },
    slot: numbered((slot) => table.get(slot)),
    address: numbered((address) => new WebAssembly.Global({ value: 'i32', mutable: true }, address)),
    host,
  });
  const exports = instance.exports as Partial<Record<string, () => void>>;
  exports.__wasm_apply_data_relocs?.();
  exports.__wasm_call_ctors?.();
  return exports;
}
