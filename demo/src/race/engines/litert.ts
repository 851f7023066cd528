import { Tensor, loadAndCompile, loadLiteRt, supportsFeature } from '@litertjs/core';
import compatScript from '@litertjs/core/wasm/litert_wasm_compat_internal.js?url';
import compatWasm from '@litertjs/core/wasm/litert_wasm_compat_internal.wasm?url';
import plainScript from '@litertjs/core/wasm/litert_wasm_internal.js?url';
import plainWasm from '@litertjs/core/wasm/litert_wasm_internal.wasm?url';
import jspiScript from '@litertjs/core/wasm/litert_wasm_jspi_internal.js?url';
import jspiWasm from '@litertjs/core/wasm/litert_wasm_jspi_internal.wasm?url';
import threadedScript from '@litertjs/core/wasm/litert_wasm_threaded_internal.js?url';
import threadedWasm from '@litertjs/core/wasm/litert_wasm_threaded_internal.wasm?url';
import type { Results } from 'weftnn';
import { pairUp } from '../pairing.js';
import type { Engine, Settings } from './engine.js';

/** The one that LiteRT.js would take from its own folder. */
async function buildFor({ threads, device }: Settings) {
  // Only this build can leave some of a model's layers to the CPU. It has no threads.
  if (device === 'gpu' && (await supportsFeature('jspi'))) return { script: jspiScript, wasm: jspiWasm };
  const hasRelaxedSimd = await supportsFeature('relaxedSimd');
  if (threads === 1)
    return hasRelaxedSimd ? { script: plainScript, wasm: plainWasm } : { script: compatScript, wasm: compatWasm };
  if (!hasRelaxedSimd) throw new Error('its threads need relaxed SIMD, which this browser lacks.');
  return { script: threadedScript, wasm: threadedWasm };
}

export const engine: Engine = {
  async urls(settings) {
    const { wasm, script } = await buildFor(settings);
    return [wasm, script];
  },

  async start([wasmBinary], bytes, settings) {
    const { script } = await buildFor(settings);
    const numThreads = script === threadedScript ? settings.threads : 1;
    // Its loader reads Emscripten's settings from this global. Its threads would otherwise start our worker's script.
    Object.assign(globalThis, { Module: { wasmBinary, mainScriptUrlOrBlob: script } });
    await loadLiteRt(script);
    const accelerator = settings.device === 'gpu' ? 'webgpu' : 'wasm';
    const model = await loadAndCompile(bytes.model, { accelerator, cpuOptions: { numThreads } });
    const [wanted, made] = [model.getInputDetails(), model.getOutputDetails()].map((details) =>
      details.map(({ name, dtype, shape }) => ({ name, type: dtype, shape: [...shape] })),
    );
    let names: (string | undefined)[] | undefined;
    return {
      threads: numThreads,
      choose() {
        const device = model.options.accelerator === 'webgpu' ? 'gpu' : 'cpu';
        const isAsAsked = accelerator === 'wasm' || (device === 'gpu' && model.isFullyAccelerated);
        return { device, reason: isAsAsked ? undefined : 'its GPU backend lacks some of the layers' };
      },
      async run(inputs) {
        names ??= pairUp(wanted!, inputs);
        const given = names.map((name) => {
          if (name === undefined) throw new Error('it expects other inputs than weftnn does.');
          return new Tensor(inputs[name]!.data as Float32Array<ArrayBuffer>, inputs[name]!.shape);
        });
        const got = await model.run(given);
        const arrays = await Promise.all(got.map((tensor) => tensor.data()));
        const outputs = made!.map(({ name, ...info }, i) => [name, { ...info, data: arrays[i] }]);
        for (const tensor of [...given, ...got]) tensor.delete();
        return Object.fromEntries(outputs) as Results;
      },
    };
  },
};
