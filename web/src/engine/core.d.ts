// Emscripten's glue, which the build puts beside the compiled modules.
import type { Bindings } from './bindings.js';

export default function createCore(settings: {
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ): object;
  print(text: string): void;
  printErr(text: string): void;
}): Promise<Bindings>;
