import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { root } from '../../../wasm/toolchain/process.mjs';
import { MARKUP } from './files.mjs';
import { assertAccessible, button, heading, openDemo, tabTo, waitForAlert } from './site.mjs';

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
    await waitForValues(page, 'Layer 2', [8, 2]);
    await page.getByLabel('Weights').fill('1');
    await waitForAlert(stage(page, 'Layer 2'), 'Each row needs 3 weights');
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
  });

  test('an error holds back the code, values are not rounded away, and Inspect gets the input', async (t) => {
    const { page } = await openDemo(t, '#build');
    await page.getByLabel('Input values').fill('1 1501.5 1.000001');
    await waitForValues(page, 'Layer 1', [1, 1501.5, '1.0000']);
    await page.getByLabel('Input values').fill('1 4 9');
    await button(page, '+ Convolution').click();
    await button(page, '+ Function').click();
    await stage(page, 'Layer 3').getByLabel('Kind').selectOption('sqrt');
    await waitForAlert(stage(page, 'Layer 2'), 'needs a picture');
    await stage(page, 'Layer 3').getByText('no values until the error above is fixed').waitFor();
    await page.getByText('Fix the error in Layer 2').waitFor();
    assert.equal(await page.locator('pre').count(), 0);
    assert.ok(await button(page, 'Open in Inspect').isDisabled());

    await button(stage(page, 'Layer 2'), 'Remove').click();
    await button(stage(page, 'Layer 1'), 'Remove').click();
    await waitForValues(page, 'Layer 1', [1, 2, 3]);
    await button(page, 'Open in Inspect').click();
    await page.getByText('no NaN').waitFor();
    await page.getByRole('listbox').press('End');
    await heading(page, 'Tensor ElementwiseUnary').waitFor();
    assert.deepEqual(await page.locator('.values td:last-child').allTextContents(), ['1', '2', '3']);
  });

  test('on a picture, layers act on the rows and columns that are shown', async (t) => {
    const { page } = await openDemo(t, '#build');
    await page.getByLabel('Read as').selectOption('picture');
    await page.getByLabel('Input values').fill('1 2\n0 0');
    await button(page, '+ Arithmetic').click();
    await page.getByLabel('Operand').fill('0 0.5');
    await waitForValues(page, 'Layer 2', [0, 1, 0, 0]);
    await button(page, '+ Softmax').click();
    // 1 / (1 + e) is 0.268941.
    await waitForValues(page, 'Layer 3', [0.26894, 0.73106, 0.5, 0.5]);
    await button(page, '+ Reduce').click();
    await button(page, '+ Fully connected').click();
    await waitForValues(page, 'Layer 5', [2, 0]);
  });

  test('no work is lost to a double click, an example or a reload', async (t) => {
    const { page } = await openDemo(t, '#build');
    await page.getByLabel('Input values').fill('');
    await page.keyboard.type('7 -8');
    for (const name of ['+ Activation', '+ Function']) await button(page, name).click();
    await waitForValues(page, 'Layer 3', [7, 0]);
    await button(stage(page, 'Layer 1'), 'Remove').dblclick();
    assert.equal(await button(page, 'Remove').count(), 2);
    await button(page, 'XOR').click();
    await page.reload();
    await waitForValues(page, 'Layer 3', [0, 1, 1, 0]);
    await button(page, 'Undo').click();
    await waitForValues(page, 'Layer 2', [7, 0]);
    // The removal, the two layers, and all of the typing.
    for (let i = 0; i < 4; i++) await page.keyboard.press('Control+z');
    await waitForValues(page, 'Layer 1', [0, 0, 0, 1, 2]);
    await button(page, 'Redo').click();
    await waitForValues(page, 'Layer 1', [7, 0]);
  });
}
