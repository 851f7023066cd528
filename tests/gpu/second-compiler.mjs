// Runs in Deno, whose WebGPU is Firefox's: wgpu, with the compiler naga. It compiles each shader in a folder.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import process from 'node:process';

const folder = process.argv[2];
const adapter = await navigator.gpu.requestAdapter();
const device = await adapter.requestDevice();

const shaders = readdirSync(folder).map((name) => path.join(folder, name));
let refused = 0;
for (const file of shaders) {
  const code = readFileSync(file, 'utf8');
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ code });
  if (code.includes('@compute')) device.createComputePipeline({ layout: 'auto', compute: { module } });
  const error = await device.popErrorScope();
  if (error && ++refused <= 10) console.log(`${file}: ${error.message}`);
}
console.log(`naga refused ${refused} of ${shaders.length} shaders`);
process.exitCode = shaders.length > 0 && refused === 0 ? 0 : 1;
