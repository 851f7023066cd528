// What a visitor might hand to the demo, in the form that Playwright takes.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { createRuntime } from '../../../dist/index.js';
import { root } from '../../../wasm/toolchain/process.mjs';
import { addWithExternalData, floatPort, floatTensor, message, modelOf } from '../../node/onnx-writer.mjs';

export const MARKUP = '<img src=x onerror=alert(1)>';

export const file = (name, bytes, mimeType = 'application/octet-stream') => ({
  name,
  mimeType,
  buffer: Buffer.from(bytes),
});

/** Version 1 of NumPy's format. */
export function npyFile(name, descr, shape, { buffer }, order = 'False') {
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.join(', ')},), }`.padEnd(117);
  return file(
    name,
    Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, 'latin1'), Buffer.from(buffer)]),
  );
}

/** y = x + [10, 20] */
export const onnxWithData = [
  file('add.onnx', addWithExternalData('add.data')),
  file('add.data', Float32Array.of(10, 20).buffer),
];

const normalize = message(
  ...['x', 'w', 'w', 'w', 'w'].map((name) => [1, name]),
  [2, 'y'],
  [3, 'first'],
  [4, 'BatchNormalization'],
);

/** One node, named 'first'. */
export const batchNormalization = file(
  'norm.onnx',
  modelOf(
    message(
      [1, normalize],
      [5, floatTensor('w', [2], [9, new Uint8Array(Float32Array.of(1, 2).buffer)])],
      [11, floatPort('x', [1, 2])],
      [12, floatPort('y', [1, 2])],
    ),
  ),
);

export const runtime = await createRuntime({ threads: 1 });

/** `build` gets the network and its input `x`, and returns what becomes the output `y`. */
export function weftFile(name, info, build) {
  const net = runtime.createNetwork();
  net.addOutputLayer(0, build(net, net.addInputLayer(0, info, 'x')), 'y');
  return file(name, net.serialize());
}

/**
 * A grey photo that holds copies of the sample. Each has its corner at `left` and `top`, is `scale` times the size, and
 * lacks `cut` pixels on its left. A blank page does the drawing.
 */
export async function drawPhoto(page, { type = 'image/png', ...layout }) {
  const sample = readFileSync(path.join(root, 'demo/samples/portrait_astronaut.png'), 'base64');
  const encoded = await page.evaluate(
    async ({ sample, type, width, height, copies = [] }) => {
      const photo = await createImageBitmap(await (await fetch(`data:;base64,${sample}`)).blob());
      const canvas = Object.assign(document.createElement('canvas'), { width, height });
      const context = Object.assign(canvas.getContext('2d'), { fillStyle: 'grey', imageSmoothingQuality: 'high' });
      context.fillRect(0, 0, width, height);
      for (const { left = 0, top = 0, scale = 1, cut = 0 } of copies)
        context.drawImage(photo, cut, 0, 512, 512, left, top, 512 * scale, 512 * scale);
      return canvas.toDataURL(type).split(',')[1];
    },
    { sample, type, ...layout },
  );
  return file('photo', Buffer.from(encoded, 'base64'), type);
}
