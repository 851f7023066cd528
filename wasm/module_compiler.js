// Emscripten library: compiles generated modules, and puts their functions in the core's table for C++ to call.
/* global addToLibrary, HEAPU8, HEAPU32, wasmMemory, wasmTable, freeKernelSlots, compileKernels */

addToLibrary({
  $freeKernelSlots: [],

  $compileKernels: (address, size) => new WebAssembly.Module(HEAPU8.slice(address >>> 0, (address >>> 0) + size)),

  WeftCanCompile__deps: ['$compileKernels'],
  WeftCanCompile: (address, size) => {
    try {
      compileKernels(address, size);
      return true;
    } catch {
      return false;
    }
  },

  WeftInstantiate__deps: ['$compileKernels', '$freeKernelSlots', '$wasmTable'],
  WeftInstantiate: (address, size, functions, count) => {
    try {
      const { exports } = new WebAssembly.Instance(compileKernels(address, size), { env: { memory: wasmMemory } });
      // Growing copies the table, so it is done once.
      const missing = count - freeKernelSlots.length;
      if (missing > 0) {
        for (let slot = wasmTable.grow(missing); slot < wasmTable.length; slot++) freeKernelSlots.push(slot);
      }
      for (let i = 0; i < count; i++) {
        const slot = freeKernelSlots.pop();
        wasmTable.set(slot, exports[i]);
        HEAPU32[(functions >>> 2) + i] = slot;
      }
      return true;
    } catch (error) {
      if (error instanceof RangeError) return false;
      throw error;
    }
  },

  WeftReleaseFunction__deps: ['$freeKernelSlots', '$wasmTable'],
  WeftReleaseFunction: (slot) => {
    wasmTable.set(slot, null);
    freeKernelSlots.push(slot);
  },

  WeftIsSpiderMonkey: () => 'InternalError' in globalThis,
});
