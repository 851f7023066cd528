// Runs a C++ test program on the package's own carrier, in Node or in a page. The programs are synchronous, so they are
// suspended while they wait for the GPU.
import { Carrier, importsFor } from '../../../build/wasm-dev/tests/carrier.mjs';

/** Offers less than the device has, and notes what is used. */
class NarrowedCarrier extends Carrier {
  largestBuffer = 0;
  pipelines = 0;

  constructor(device, memory, offersTimestamps, mostBytes) {
    super(device, memory);
    Object.assign(this, { offersTimestamps, mostBytes });
  }

  hasTimestamps = () => this.offersTimestamps;

  getMostBytes = () => Math.min(super.getMostBytes(), this.mostBytes);

  createBuffer(id, size, usage) {
    if (usage & GPUBufferUsage.STORAGE) {
      if (size > this.mostBytes) throw new Error(`a buffer of ${size} bytes can't be bound`);
      this.largestBuffer = Math.max(this.largestBuffer, size);
    }
    super.createBuffer(id, size, usage);
  }

  createPipeline(id, address, length) {
    this.pipelines++;
    super.createPipeline(id, address, length);
  }
}

/** Resolves to its exit status. The device has WebGPU's default limits. */
export async function runProgram({ name, wasm, args, spy, print }) {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ['timestamp-query'] });
  const carriers = [];
  let memory;

  const test = {
    connect(offersTimestamps, mostBytes) {
      carriers.at(-1)?.closeScopes();
      carriers.at(-1)?.fail('another carrier has been connected');
      return carriers.push(new NarrowedCarrier(device, memory, offersTimestamps, mostBytes)) - 1;
    },
    countLiveBuffers: () => spy.live().buffers,
    countPipelines: () => carriers.at(-1).pipelines,
    getLargestBuffer: () => carriers.at(-1).largestBuffer,
  };
  const isReady = new WebAssembly.Suspending(async (index, id) => {
    const carrier = carriers[index];
    carrier.closeScopes();
    while (!carrier.failure && !carrier.isReady(id)) await carrier.nextEvent();
    return !carrier.failure;
  });
  const host = Object.create(importsFor(carriers), { isReady: { value: isReady } });

  const { default: create } = await import(`../../../build/wasm-dev/tests/${name}.mjs`);
  const program = await create({
    print,
    printErr: print,
    instantiateWasm(imports, done) {
      WebAssembly.instantiate(wasm, { ...imports, host, test }).then(({ instance }) => {
        memory = instance.exports.memory;
        done(instance);
      });
      return {};
    },
  });
  try {
    return await program.callMain(args);
  } finally {
    device.destroy();
  }
}
