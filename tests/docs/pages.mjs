// The manual's pages, and the examples on them.
import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../wasm/toolchain/process.mjs';

export const readPage = (page) => readFileSync(path.join(root, page), 'utf8');

const docs = readdirSync(path.join(root, 'docs')).filter((file) => file.endsWith('.md'));

function examplesOn(page) {
  const text = readPage(page);
  const placeOf = ({ index }) => `${page}:${text.slice(0, index).split('\n').length}`;
  const fenced = /^ *```(\S*) *(\S*)\n([^]*?)^ *```$/gm;
  const indented = /^ {4}(npx .*)/gm;
  return [
    ...[...text.matchAll(fenced)].map((m) => ({ page, place: placeOf(m), language: m[1], file: m[2], code: m[3] })),
    ...[...text.matchAll(indented)].map((m) => ({ page, place: placeOf(m), language: 'sh', file: '', code: m[1] })),
  ];
}

/** A name after the language makes a block a file, for the page's other examples to use. */
export const examples = ['README.md', ...docs.map((file) => `docs/${file}`)].flatMap(examplesOn);

/** Which test file runs each kind of block. */
export function kindOf({ page, language, file, code }) {
  if (page === 'docs/recipes.md') return file ? 'recipe' : undefined;
  if (['cpp', 'cmake'].includes(language) || (language === 'sh' && code.startsWith('cmake '))) return 'native';
  return ['js', 'html', 'sh'].includes(language) ? 'app' : undefined;
}
