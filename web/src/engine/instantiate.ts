import type { Bindings } from './bindings.js';
import { compileCore } from './compile.js';
import createCore from './core.js';
import { WeftError, messageOf } from '../base/errors.js';
import type { Downloads } from '../sources/downloads.js';
import type { Source } from '../sources/source.js';
import type { Threads } from './threads.js';

function instantiate(module: WebAssembly.Module): Promise<Bindings> {
  const ignore = () => undefined;
  return new Promise((resolve, reject) => {
    const fail = (cause: unknown) => {
      const code = cause instanceof RangeError ? 'out-of-memory' : 'wasm-unavailable';
      reject(new WeftError(code, `can't start weftnn's core: ${messageOf(cause)}`, { cause }));
    };
    createCore({
      instantiateWasm(imports, receive) {
        WebAssembly.instantiate(module, imports)
          .then((instance) => {
            // The settings become the bindings.
            Object.assign(this, { module, exports: instance.exports });
            receive(instance, module);
          })
          .catch(fail);
        return {};
      },
      print: ignore,
      printErr: ignore,
    }).then(resolve, fail);
  });
}

/** Falls back on the core with unshared memory, which hosts refuse less often. */
export async function startCore(
  wasm: Source | WebAssembly.Module | undefined,
  threads: Threads,
  downloads: Downloads,
): Promise<Bindings> {
  if (wasm === undefined && threads.plan.count > 1) {
    try {
      return await instantiate(await compileCore(undefined, true, downloads));
    } catch (error) {
      threads.stop(messageOf(error));
    }
  }
  return instantiate(await compileCore(wasm, false, downloads));
}
