import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { root } from '../../../wasm/toolchain/process.mjs';
import { MARKUP } from './files.mjs';
import { assertAccessible, button, openDemo, tabTo, waitForAlert } from './site.mjs';

const stage = (page, name) => page.getByRole('listitem', { name, exact: true });

function waitForValues(page, name, values) {
  const hasThem = ([name, text]) =>
    [...document.querySelectorAll(`[aria-label="${name}"] .cells li`)].map((cell) => cell.textContent).join() === text;
  return page.waitForFunction(hasThem, [name, values.join()]);
}

export function buildTests() {
  test('it starts from ReLU, follows each edit, and shows code that does the same', async (t) => {
    const { page } = await openDemo(t, '#build');
    await waitForValues(page, 'Layer 1', [0, 0, 0, 1, 2]);
    await tabTo(page, page.getByLabel('Input values'));
    await page.keyboard.press('Control+A');
    await page.keyboard.type('3 -4 5');
    await waitForValues(page, 'Layer 1', [3, 0, 5]);

    await tabTo(page, button(page, '+ Fully connected'));
    await page.keyboard.press('Enter');
    await waitForAlert(stage(page, 'Layer 2'), 'FullyConnected');
    await page.getByLabel('Weights').fill('1 1 one');
    await waitForAlert(page, "'one' is not a number");
    await page.getByLabel('Weights').fill('1 1 1\n1 10 -1');
    await waitForValues(page, 'Layer 2', [8, -2]);
    await button(stage(page, 'Layer 2'), 'Move up').click();
    await waitForValues(page, 'Layer 1', [4, -42]);
    await waitForValues(page, 'Layer 2', [4, 0]);

    const name = `${MARKUP}'\\`;
    await stage(page, 'Layer 1').getByLabel('Name').fill(name);
    const code = await page.locator('pre', { hasText: MARKUP }).textContent();
    const printed = execFileSync(process.execPath, ['--input-type=module'], {
      cwd: root,
      input: code,
      encoding: 'utf8',
      env: { NO_COLOR: '1' },
    });
    assert.deepEqual(printed.split('\n').slice(1, 3), [
      `${name} Float32Array(2) [ 4, -42 ]`,
      'Activation:ReLu Float32Array(2) [ 4, 0 ]',
    ]);
    await assertAccessible(page);

    await button(page, 'Edge finder').click();
    await waitForValues(page, 'Layer 3', [3, 3, 3, 4, 4, 4, 1, 1, 1]);
    await button(page, 'XOR').click();
    await waitForValues(page, 'Layer 3', [0, 1, 1, 0]);
    await button(stage(page, 'Layer 2'), 'Remove').click();
    await waitForValues(page, 'Layer 2', [0, 0, 0, 0]);
    await button(page, 'Open in Inspect').click();
    await page.getByRole('heading', { name: 'Tensor hidden' }).waitFor();
  });
}
