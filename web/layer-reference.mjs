// Makes docs/layers.md from the built core. Run it after changing a layer: node web/layer-reference.mjs
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readCatalogue } from './layer-catalogue.mjs';

/** @param {string} text */
const escape = (text) => text.replaceAll(/`[^`]*`|[*|<]/g, (match) => (match.length > 1 ? match : `\\${match}`));

/** @param {import('./layer-catalogue.mjs').Field} field */
function describeField({ name, kind, enumerators, comment, default: initial }) {
  const values = enumerators?.map((each) => `\`${each}\``).join(', ') ?? kind;
  const shown = typeof initial === 'object' ? '' : String(initial);
  return `| \`${name}\` | ${values}${comment && `. ${escape(comment)}`} | ${shown} |\n`;
}

export async function layerReference() {
  const { layers, enumerations } = await readCatalogue();
  const sections = layers.map(({ type, inputs, fields, comment }) => {
    const used = enumerations.filter(({ name }) => fields.some(({ enumeration }) => enumeration === name));
    const text = escape([comment, ...used.map((each) => each.comment)].filter(Boolean).join(' '));
    const table =
      fields.length > 0 ? `| Field | Values | Default |\n|---|---|---|\n${fields.map(describeField).join('')}` : '';
    return [`## ${type}\n`, text && `${text}\n`, inputs && `Inputs: \`${inputs}\`\n`, table].filter(Boolean).join('\n');
  });
  return `# Layers

Generated from the code by \`node web/layer-reference.mjs\`.

Images are channels-last, and a negative axis counts from the end. An input marked \`?\` is optional, and one marked
\`...\` repeats. An optional input with the name of a field supplies that field when the network runs. In C++, an
enumerator starts with a capital letter.

${sections.join('\n')}`;
}

export const REFERENCE_FILE = new URL('../docs/layers.md', import.meta.url);

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(REFERENCE_FILE, await layerReference());
