// Importing this gives Node a `navigator.gpu`: Dawn on lavapipe, which has float16 and subgroups of 8.
import { keepShader } from './shaders.mjs';
import { installSpy } from './spy.mjs';
import { dawnPath, driverEnvironment } from './vulkan.mjs';

Object.assign(process.env, driverEnvironment);
const { create, globals } = await import(dawnPath());
Object.assign(globalThis, globals);
globalThis.navigator ??= {};
navigator.gpu = create([]);

export const spy = installSpy(keepShader);
