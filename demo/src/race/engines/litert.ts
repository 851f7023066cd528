import { Tensor, loadAndCompile, loadLiteRt, supportsFeature } from '@litertjs/core';
import compatScript from '@litertjs/core/wasm/litert_wasm_compat_internal.js?url';
import compatWasm from '@litertjs/core/wasm/litert_wasm_compat_internal.wasm?url';
import plainScript from '@litertjs/core/wasm/litert_wasm_internal.js?url';
import plainWasm from '@litertjs/core/wasm/litert_wasm_internal.wasm?url';
import threadedScript from '@litertjs/core/wasm/litert_wasm_threaded_internal.js?url';
import threadedWasm from '@litertjs/core/wasm/litert_wasm_threaded_internal.wasm?url';
import type { Results } from 'weftnn';
import { pairUp } from '../pairing.js';
import type { Engine } from './engine.js';

/** The one that LiteRT.js would take from its own folder. */
async function buildFor(threads: number) {
  const hasRelaxedSimd = await supportsFeature('relaxedSimd');
  if (threads === 1)
    return hasRelaxedSimd ? { script: plainScript, wasm: plainWasm } : { script: compatScript, wasm: compatWasm };
  if (!hasRelaxedSimd) throw new Error('its threads need relaxed SIMD, which this browser lacks.');
  return { script: threadedScript, wasm: threadedWasm };
}

export const engine: Engine = {
  async urls(threads) {
    const { wasm, script } = await buildFor(threads);
    return [wasm, script];
  },

  async start(wasmBinary, bytes, numThreads) {
    const { script } = await buildFor(numThreads);
    // Its loader reads Emscripten's settings from this global. Its threads would otherwise start our worker's script.
    Object.assign(globalThis, { Module: { wasmBinary, mainScriptUrlOrBlob: script } });
    await loadLiteRt(script);
    const model = await loadAndCompile(bytes.model, { accelerator: 'wasm', cpuOptions: { numThreads } });
    const [wanted, made] = [model.getInputDetails(), model.getOutputDetails()].map((details) =>
      details.map(({ name, dtype, shape }) => ({ name, type: dtype, shape: [...shape] })),
    );
    let names: (string | undefined)[] | undefined;
    return {
      threads: numThreads,
      async run(inputs) {
        names ??= pairUp(wanted!, inputs);
        const given = names.map((name) => {
          if (name === undefined) throw new Error('it expects other inputs than weftnn does.');
          return new Tensor(inputs[name]!.data as Float32Array<ArrayBuffer>, inputs[name]!.shape);
        });
        const got = await model.run(given);
        const outputs = made!.map(({ name, ...info }, i) => [name, { ...info, data: got[i]!.toTypedArray() }]);
        for (const tensor of [...given, ...got]) tensor.delete();
        return Object.fromEntries(outputs) as Results;
      },
    };
  },
};
