import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkAll, readCases, runCase, runFolded } from './onnx-support.mjs';
import { failure } from './support.mjs';

/** The cases that are refused, and what the error must name. docs/operators.md gives the totals. */
const REFUSALS = [
  [/^det_/, 'Det'],
  [/^image_decoder/, 'ImageDecoder'],
  [/^tfidfvectorizer/, 'TfIdfVectorizer'],
];

const cases = readCases('conformance.py');
const refusalOf = ({ name }) => REFUSALS.find(([pattern]) => pattern.test(name))?.[1];

async function check(each, options) {
  const refusal = refusalOf(each);
  const run = runCase(each, options);
  await (refusal ? assert.rejects(run, failure('unsupported', refusal)) : run);
}

for (const [form, title, options] of [
  ['given', 'as they are'],
  ['given', 'on CpuRef alone', { backends: ['CpuRef'] }],
  ['open', 'with open dimensions'],
  ['constant', 'with constants for all inputs but the first'],
]) {
  test(`the standard's cases pass or are refused by name, ${title}`, async () => {
    const chosen = cases.filter((each) => each.form === form);
    assert.ok(chosen.length > 900);
    await checkAll(chosen, (each) => check(each, options));
  });
}

test("the standard's cases pass when they are folded at load", () =>
  checkAll(
    cases.filter((each) => each.form === 'given' && !refusalOf(each)),
    runFolded,
  ));

test('the totals are those in docs/operators.md', () => {
  const nodeCases = cases.filter(({ suite, form }) => suite === 'node' && form === 'given');
  const count = (matches) => nodeCases.filter(matches).length;
  const [refused, corrected] = [count(refusalOf), count((each) => each.isCorrected)];
  const page = readFileSync(new URL('../../docs/operators.md', import.meta.url), 'utf8');
  const totals = [...page.matchAll(/^\| ([\d,]+) \|/gm)].map(([, total]) => Number(total.replace(',', '')));
  assert.deepEqual(totals, [nodeCases.length - refused - corrected, corrected, refused]);
});
