// Makes any host seem to have an exact dot product of bytes, by answering the probe in its place.
import assert from 'node:assert/strict';
import { createRuntime } from 'weftnn';
import { SECTIONS, sized, withSection } from '../../wasm/toolchain/sections.mjs';

const RELAXED_DOT = Buffer.from([0xfd, 0x93, 0x02]);
const [IF, END, LOCAL_GET, STORE, CONSTANT, NO_RESULT] = [0x04, 0x0b, 0x20, 0x36, 0x41, 0x40];

/** The probe multiplies -128, -127, -128 and -127 by the largest byte, and stores the sum after its 4 bytes of input. */
const SUMS = { uint8: -510 * 255, int8: -510 * -128 };
const signed21 = (value) => [(value & 0x7f) | 0x80, ((value >> 7) & 0x7f) | 0x80, (value >> 14) & 0x7f];

/** Its models show what the optimizer chooses for such a host, but their results may be wrong. */
export async function runtimeWithExactDots(t, type) {
  const store = [LOCAL_GET, 0, CONSTANT, ...signed21(SUMS[type]), STORE, 0, 4];
  const body = [0, LOCAL_GET, 0, IF, NO_RESULT, ...store, END, END];
  let probes = 0;
  const { mock } = t.mock.method(
    WebAssembly,
    'Module',
    new Proxy(WebAssembly.Module, {
      construct(Module, [bytes]) {
        if (!Buffer.from(bytes).includes(RELAXED_DOT)) return new Module(bytes);
        probes++;
        return new Module(withSection(Buffer.from(bytes), SECTIONS.code, [1, ...sized(body)]));
      },
    }),
  );
  const runtime = await createRuntime({ threads: 1 });
  mock.restore();
  assert.equal(probes, 1);
  return runtime;
}
