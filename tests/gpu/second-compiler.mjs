// Runs in Deno, whose WebGPU is Firefox's: wgpu, with the compiler naga. It compiles each shader in a folder.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import process from 'node:process';

const folder = process.argv[2];
const adapter = await navigator.gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ['shader-f16'] });

const shaders = readdirSync(folder).map((name) => path.join(folder, name));
let [compiled, refused] = [0, 0];
for (const file of shaders) {
  const code = readFileSync(file, 'utf8');
  // Deno doesn't offer them, so it is never given such a shader.
  if (/enable[^;]*subgroups/.test(code)) continue;
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ code });
  if (code.includes('@compute')) device.createComputePipeline({ layout: 'auto', compute: { module } });
  const error = await device.popErrorScope();
  if (error && ++refused <= 10) console.log(`${file}: ${error.message}`);
  compiled++;
}
console.log(`naga refused ${refused} of ${compiled} shaders; ${shaders.length - compiled} more use subgroups`);
process.exitCode = compiled > 0 && refused === 0 ? 0 : 1;
