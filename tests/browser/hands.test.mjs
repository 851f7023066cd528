// The manual's hand pipeline, on a drawn hand that is turned all the way round.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { examples } from '../docs/pages.mjs';
import { launchChromium, openPage } from './chromium.mjs';
import { handModels } from './hand-models.mjs';
import { serve } from './server.mjs';

const { code } = examples.find((each) => each.code.includes('function findHand'));

/** The joints that are found at each angle, turned back. */
async function findAtAngles(angles) {
  const { findHand } = await import('/pipeline.js');
  // Each finger's width, base and tip, from the middle of the hand.
  const fingers = [
    [19, [-14, 52], [-66, 2]],
    [16, [-23, 0], [-40, -72]],
    [16, [-5, -4], [-8, -86]],
    [15, [12, -1], [22, -76]],
    [13, [26, 8], [50, -48]],
  ];
  const hand = new OffscreenCanvas(360, 360).getContext('2d');
  hand.translate(180, 180);
  const skin = hand.createRadialGradient(0, 25, 5, 0, 0, 110);
  skin.addColorStop(0, '#eab9a0');
  skin.addColorStop(1, '#c98d72');
  Object.assign(hand, { strokeStyle: skin, lineCap: 'round' });
  for (const [lineWidth, from, to] of [...fingers, [64, [1, 22], [1, 42]], [44, [2, 60], [4, 140]]]) {
    hand.lineWidth = lineWidth;
    hand.stroke(new Path2D(`M${from}L${to}`));
  }

  const found = [];
  for (const degrees of angles) {
    const turn = new DOMMatrix().translate(320, 240).rotate(degrees).translate(-180, -180);
    const context = new OffscreenCanvas(640, 480).getContext('2d');
    context.fillStyle = '#556070';
    context.fillRect(0, 0, 640, 480);
    context.setTransform(turn);
    context.drawImage(hand.canvas, 0, 0);
    const joints = await findHand(context.canvas);
    found.push(joints?.map((joint) => turn.inverse().transformPoint(joint).toJSON()));
  }
  return { found, tips: fingers.map(([, , [x, y]]) => ({ x: x + 180, y: y + 180 })) };
}

test("in under 30 lines, a hand's joints are within 2 pixels of the upright hand's at any angle", async (t) => {
  assert.ok(code.trim().split('\n').length < 30);
  const script = code.replace(/'weftnn(.*)'/g, "'/dist$1/index.js'");
  const files = { ...handModels(), 'pipeline.js': `${script}\nexport { findHand };` };
  const folders = { '': path.join(root, 'tests/browser/pages'), dist: path.join(root, 'dist') };
  const site = await serve(folders, {}, (url, response) => {
    const content = files[url.slice(1)];
    if (content) response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(content);
  });
  const browser = await launchChromium();
  t.after(() => browser.close());
  const { page } = await openPage(browser, `${site}blank.html`);
  const { found, tips } = await page.evaluate(
    findAtAngles,
    Array.from({ length: 16 }, (_, i) => i * 23),
  );

  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const [upright, ...turned] = found;
  const errors = turned.map((joints) => joints?.reduce((sum, joint, i) => sum + distance(joint, upright[i]), 0) / 21);
  t.diagnostic(`mean errors in pixels: ${errors.map((error) => error.toFixed(2)).join(' ')}`);
  assert.ok(Math.max(...errors) < 2, `${errors}`);
  // The tips are joints 4, 8 and so on.
  for (const [i, tip] of tips.entries()) assert.ok(distance(tip, upright[4 * i + 4]) < 10, `finger ${i}`);
});
