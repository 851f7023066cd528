// Emscripten library: what a side module shares with the core. web/src/engine/side-module.ts does the linking.
/* global addToLibrary, wasmExports, wasmMemory, wasmTable, getCppExceptionTag */

addToLibrary({
  $getLinkage__deps: ['$wasmTable', '$getCppExceptionTag'],
  $getLinkage: () => ({
    memory: wasmMemory,
    __indirect_function_table: wasmTable,
    __stack_pointer: wasmExports['__stack_pointer'],
    __cpp_exception: getCppExceptionTag(),
  }),
});
