// Emscripten library: compiles generated modules, and puts their functions in the core's table for C++ to call.
// Module.kernelListener, if there is one, keeps the workers' tables the same.
/* global addToLibrary, Module, HEAPU8, HEAPU32, wasmMemory, wasmTable, freeKernelSlots, compileKernels */

addToLibrary({
  $freeKernelSlots: [],

  $compileKernels: (address, size) => new WebAssembly.Module(HEAPU8.slice(address >>> 0, (address >>> 0) + size)),

  WeftCanCompile__deps: ['$compileKernels'],
  WeftCanCompile: (address, size) => {
    // This host allows it only while a script starts, and a later load or a new shape would then fail.
    if (globalThis.navigator?.userAgent === 'Cloudflare-Workers') return false;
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
      const module = compileKernels(address, size);
      const { exports } = new WebAssembly.Instance(module, { env: { memory: wasmMemory, table: wasmTable } });
      // Growing copies the table, so it is done once.
      const missing = count - freeKernelSlots.length;
      if (missing > 0) {
        for (let slot = wasmTable.grow(missing); slot < wasmTable.length; slot++) freeKernelSlots.push(slot);
      }
      const slots = freeKernelSlots.splice(freeKernelSlots.length - count);
      for (const [i, slot] of slots.entries()) {
        wasmTable.set(slot, exports[i]);
        HEAPU32[(functions >>> 2) + i] = slot;
      }
      Module.kernelListener?.addKernels(module, slots);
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
    Module.kernelListener?.releaseKernel(slot);
  },
});
