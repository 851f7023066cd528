// Only generated kernels run on other threads, never the core's own code. So the core for threads needs no build of
// its own: it is the same module, with one flag set on its memory.
const HEADER_BYTES = 8;
const MEMORY_SECTION = 5;
const HAS_MAXIMUM = 1;
const IS_SHARED = 2;

/**
 * A copy of a module, in which the one memory that it defines is shared.
 * @param {Uint8Array} module
 */
export function withSharedMemory(module) {
  const bytes = Buffer.from(module);
  let position = HEADER_BYTES;
  const readUnsigned = () => {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = bytes.readUInt8(position++);
      value += (byte & 0x7f) * 2 ** shift;
    }
    return value;
  };
  while (readUnsigned() !== MEMORY_SECTION) {
    const size = readUnsigned();
    position += size;
  }
  readUnsigned();
  if (readUnsigned() !== 1 || bytes[position] !== HAS_MAXIMUM) throw new Error('expected one memory, with a maximum');
  bytes[position] = HAS_MAXIMUM | IS_SHARED;
  return bytes;
}
