// Installs lavapipe, Mesa's software Vulkan driver, and the two implementations of WebGPU that the tests run on it.
import { copyFileSync, existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { cacheDir } from '../../wasm/toolchain/cache.mjs';
import { condaPrefix, npmModules } from '../../wasm/toolchain/packages.mjs';

const prefix = condaPrefix('lavapipe');
const modules = npmModules('tests/gpu/tools');

/** In which Vulkan has no other driver. */
export const driverEnvironment = {
  VK_DRIVER_FILES: path.join(prefix, 'share/vulkan/icd.d/lvp_icd.x86_64.json'),
  MESA_SHADER_CACHE_DIR: path.join(cacheDir, 'mesa'),
};

export const deno = {
  program: path.join(modules, '@deno/linux-x64-glibc/deno'),
  env: { ...process.env, ...driverEnvironment, LD_LIBRARY_PATH: path.join(prefix, 'lib'), DENO_NO_UPDATE_CHECK: '1' },
};

/** The entry point of the package `webgpu`, which is Chromium's Dawn. */
export function dawnPath() {
  // It is too late to set LD_LIBRARY_PATH for this process, but Dawn also looks beside itself.
  const loader = path.join(modules, 'webgpu/dist/linux-x64/libvulkan.so.1');
  if (!existsSync(loader)) {
    copyFileSync(path.join(prefix, 'lib/libvulkan.so.1'), `${loader}.${process.pid}`);
    renameSync(`${loader}.${process.pid}`, loader);
  }
  return path.join(modules, 'webgpu/index.js');
}
