// Counts what the package holds, by watching it call the WebAssembly API.
import { collectGarbage } from '../node/support.mjs';

/** Weak references to all that is made from now on. `stop` puts the API back. */
export function watchWasm() {
  const { instantiate, Instance } = WebAssembly;
  const memories = new Set();
  const tables = new Set();
  const modules = new Set();
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    // The release build exports each under a second name, for side modules.
    for (const each of new Set(Object.values(instance.exports))) {
      if (each instanceof WebAssembly.Memory) memories.add(new WeakRef(each));
      if (each instanceof WebAssembly.Table) tables.add(new WeakRef(each));
    }
    return instance;
  };
  let compiled = 0;
  WebAssembly.Instance = new Proxy(Instance, {
    construct(_, [module, imports]) {
      modules.add(new WeakRef(module));
      compiled++;
      return new Instance(module, imports);
    },
  });

  function total(references, sizeOf) {
    let sum = 0;
    for (const reference of references) {
      const target = reference.deref();
      if (target) sum += sizeOf(target);
      else references.delete(reference);
    }
    return sum;
  }

  return {
    /** Of what is still alive, but for `compiled`, which counts every module of kernels so far. */
    async read() {
      await collectGarbage();
      const wasm = {
        wasmBytes: total(memories, (memory) => memory.buffer.byteLength),
        tableSlots: total(tables, (table) => table.length),
        modules: total(modules, () => 1),
      };
      await collectGarbage();
      const { heapUsed, rss } = process.memoryUsage();
      return { ...wasm, compiled, heapBytes: heapUsed, processBytes: rss };
    },
    stop: () => Object.assign(WebAssembly, { instantiate, Instance }),
  };
}
