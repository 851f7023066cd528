// Writes the test files of a new version of the .weft format: node tests/node/data/write-files.mjs VERSION
// Those of a released version must never be written again.
import { writeFileSync } from 'node:fs';
import { readCatalogue } from '../../../web/layer-catalogue.mjs';
import { countingLoop, floats, runtime } from '../support.mjs';

function runnable() {
  const net = countingLoop();
  const image = net.addInputLayer(2, { shape: ['batch', 1, 2, 1] }, 'image');
  const conv = net.addConvolutionLayer({ padding: 'same' }, [image, floats([1, 1, 2, 1], 1, 10), floats([1], -5)]);
  const leaky = net.addActivationLayer({ function: 'leakyRelu', alpha: 0.5 }, conv);
  const resized = net.addResizeLayer({ scales: [2], axes: [2] }, leaky);
  const attributes = { whole: 1, real: 0.5, text: 'é', wholes: [1, 2], reals: [1.5], tensor: floats([1], 2) };
  net.addOutputLayer(1, net.addCustomLayer({ name: 'Copy', attributes }, resized), 'features');
  return net;
}

/** Every name that a file can hold, in layers that are not connected. The first of each type has the defaults. */
async function vocabulary() {
  const net = runtime.createNetwork();
  for (const { type, fields } of (await readCatalogue()).layers) {
    net.addLayer(type);
    const variants = Math.max(0, ...fields.map(({ enumerators = [] }) => enumerators.length));
    for (let i = 0; i < variants; i++) {
      net.addLayer(type, Object.fromEntries(fields.map(({ name, enumerators }) => [name, enumerators?.[i]])));
    }
  }
  return net;
}

const version = process.argv[2];
if (!/^\d+$/.test(version)) throw new Error('Give the version of the format');
writeFileSync(new URL(`version-${version}.weft`, import.meta.url), runnable().serialize());
writeFileSync(new URL(`version-${version}-names.weft`, import.meta.url), (await vocabulary()).serialize());
