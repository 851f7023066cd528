// Only generated kernels run on other threads, never the core's own code. So the core for threads needs no build of
// its own: it is the same module, with one flag set on its memory.
import { SECTIONS, readSection } from './sections.mjs';

export const HAS_MAXIMUM = 1;
const IS_SHARED = 2;

/**
 * A copy of a module, in which the one memory that it defines is shared.
 * @param {Uint8Array} module
 */
export function withSharedMemory(module) {
  const copy = Buffer.from(module);
  const memories = readSection(copy, SECTIONS.memory);
  const count = memories.unsigned();
  const flags = memories.bytes(1);
  if (count !== 1 || flags[0] !== HAS_MAXIMUM) throw new Error('expected one memory, with a maximum');
  flags[0] = HAS_MAXIMUM | IS_SHARED;
  return copy;
}
