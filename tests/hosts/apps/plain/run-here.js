import { runFaceModel } from './face-case.js';

export const settings = JSON.parse(decodeURIComponent(location.search.slice(1)));

/** As a phone does that won't reserve the address space. */
function refuseSharedMemory() {
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    const isShared = Object.values(instance.exports).some(({ buffer }) => buffer instanceof SharedArrayBuffer);
    if (isShared) throw new RangeError('could not allocate memory');
    return instance;
  };
}

export async function runHere() {
  const { entry, cores, options, refusesSharedMemory } = settings;
  if (cores) Object.defineProperty(navigator, 'hardwareConcurrency', { value: cores });
  if (refusesSharedMemory) refuseSharedMemory();
  const { load } = await import(entry);
  return runFaceModel(load, 'public/face.tflite', options);
}
