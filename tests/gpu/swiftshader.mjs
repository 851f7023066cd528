// Chromium's own software adapter, which has subgroups of 4 and no float16.
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { keepShader } from './shaders.mjs';

export const SWIFTSHADER_FLAGS = ['--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'];
/** WebGPU can read a video, or paint a canvas, only if the rest of the browser draws on the same adapter. */
export const DRAWING_FLAGS = ['--use-angle=swiftshader', '--enable-features=Vulkan', '--use-vulkan=swiftshader'];

/**
 * A blank page with WebGPU, whose server has the whole checkout: the package is '/dist/index.js'. The page's global
 * `spy` doesn't see into workers. Close the browser afterwards.
 */
export async function openGpuPage(headers = {}, moreFlags = []) {
  const browser = await launchChromium([...SWIFTSHADER_FLAGS, ...moreFlags]);
  const { page, messages } = await openPage(
    browser,
    `${await serve({ '': root }, headers)}tests/browser/pages/blank.html`,
  );
  await page.exposeFunction('keepShader', keepShader);
  await page.evaluate(async () => {
    const { installSpy } = await import('/tests/gpu/spy.mjs');
    globalThis.spy = installSpy(globalThis.keepShader);
  });
  return { browser, page, messages };
}
