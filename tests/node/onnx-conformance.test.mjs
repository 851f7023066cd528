import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkAll, readStandardCases, runCase, runFolded } from './onnx-support.mjs';
import { failure } from './support.mjs';

/** The cases that are refused, and what the error must name. docs/operators.md gives the totals. */
const REFUSALS = [
  [/^(adagrad|adam|(nesterov_)?momentum)/, 'ai.onnx.preview.training'],
  [/^image_decoder/, 'ImageDecoder'],
  [/^tfidfvectorizer/, 'TfIdfVectorizer'],
];

const all = readStandardCases();
/** WEFT_CASES='REGEX' runs only the cases whose names match. */
const cases = all.filter(({ name }) => new RegExp(process.env.WEFT_CASES ?? '').test(name));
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
    const isInForm = (each) => each.form === form;
    assert.ok(cases.length > 0 && all.filter(isInForm).length > 1500);
    await checkAll(cases.filter(isInForm), (each) => check(each, options));
  });
}

test("the standard's cases pass when they are folded at load", () =>
  checkAll(
    cases.filter((each) => each.form === 'given' && !refusalOf(each)),
    runFolded,
  ));

test('the totals are those in docs/operators.md', () => {
  const [plain, narrow] = ['plain', 'narrow'].map((group) => {
    const count = (matches) =>
      all.filter((each) => each.group === group && each.form === 'given' && matches(each)).length;
    const [refused, corrected] = [count(refusalOf), count((each) => each.isCorrected)];
    return [count(() => true) - refused - corrected, corrected, refused];
  });
  const page = readFileSync(new URL('../../docs/operators.md', import.meta.url), 'utf8');
  const rows = [...page.matchAll(/^\| ([\d,]+) \| ([\d,]+) \|/gm)];
  const column = (i) => rows.map((row) => Number(row[i].replace(',', '')));
  assert.deepEqual([column(1), column(2)], [plain, narrow]);
});
