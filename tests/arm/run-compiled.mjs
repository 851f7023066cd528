// The side that is emulated. It runs the compiled model in a folder, and prints the module that it chose and its results.
import { Buffer } from 'node:buffer';
import process from 'node:process';
import { pathToFileURL } from 'node:url';
import { toTensors } from '../node/encoded-tensors.mjs';

const [folder, inputs] = process.argv.slice(2);
let code;
WebAssembly.Module = new Proxy(WebAssembly.Module, { construct: (Module, [bytes]) => new Module((code = bytes)) });

const { load } = await import(pathToFileURL(`${folder}/index.js`).href);
const results = Object.entries((await load()).runSync(toTensors(JSON.parse(inputs))));
const outputs = Object.fromEntries(results.map(([name, tensor]) => [name, { ...tensor, data: [...tensor.data] }]));
console.log(JSON.stringify({ code: Buffer.from(code).toString('base64'), outputs }));
