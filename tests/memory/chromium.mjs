// Loads a large model in Chromium, in each way that a page can get it.
import path from 'node:path';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { checkResult } from './large-models.mjs';

async function loadInPage([source, inputs]) {
  const { load } = await import('/index.js');
  const url = '/model/model.onnx';
  const [file, weights] = document.querySelector('input').files;
  const argumentsFor = {
    URLs: () => [url],
    Blobs: () => [file, { externalData: { weights } }],
    'Responses in a worker': async () => [
      await fetch(url),
      { worker: true, externalData: weights && { weights: await fetch('/model/weights') } },
    ],
  };
  const [given, options] = await argumentsFor[source]();
  const model = await load(given, { threads: 1, ...options });
  const [{ data }] = Object.values(await model.run(inputs));
  return [[...data], (await model.profile(inputs)).memory.heapBytes];
}

/** Yields each kind of source, with the wasm memory after a run whose result has been checked. */
export async function* measureInChromium(written) {
  const origin = await serve({ '': path.join(root, 'dist'), model: path.dirname(written.path) });
  const browser = await launchChromium();
  try {
    for (const source of ['URLs', 'Blobs', 'Responses in a worker']) {
      const { page } = await openPage(browser, `${origin}index.js`);
      await page.setContent('<input type="file" multiple>');
      await page.setInputFiles('input', written.paths);
      const [data, heapBytes] = await page.evaluate(loadInPage, [source, written.inputs]);
      checkResult(data, written);
      await page.close();
      yield [source, heapBytes];
    }
  } finally {
    await browser.close();
  }
}
