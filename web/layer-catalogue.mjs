// What the built core says of its layers, together with the comments on their descriptors.
import { readFileSync, readdirSync } from 'node:fs';
import { startBuiltCore } from './built-core.mjs';

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {'bool' | 'integer' | 'real' | 'string' | 'integers' | 'reals' | 'enumerator' | 'tensor' | 'subgraph' | 'attributes'} kind
 * @property {unknown} default
 * @property {string} [enumeration]
 * @property {string[]} [enumerators]
 * @property {string} comment
 *
 * @typedef {{ type: string, inputs: string, fields: Field[], comment: string }} LayerEntry
 * @typedef {{ name: string, enumerators: string[], comment: string }} EnumerationEntry
 * @typedef {{ layers: LayerEntry[], enumerations: EnumerationEntry[] }} Catalogue
 */

const root = new URL('../', import.meta.url);

/**
 * The `///` lines above the first line that matches.
 * @param {string} text
 * @param {string} declaration a regular expression
 */
function commentOn(text, declaration) {
  const lines = new RegExp(`((?:^ *///.*\\n)*)^ *${declaration}`, 'm').exec(text)?.[1] ?? '';
  return lines.replaceAll('///', '').replaceAll(/\s+/g, ' ').trim();
}

/** @returns {Promise<Catalogue>} */
export async function readCatalogue() {
  const folder = new URL('core/include/weft/', root);
  const headers = readdirSync(folder).map((file) => readFileSync(new URL(file, folder), 'utf8'));
  const text = headers.join('\n').replaceAll('\r', '');

  /** @type {LayerEntry[]} */
  const layers = (await startBuiltCore()).layerCatalogue();
  /** @type {Map<string, EnumerationEntry>} */
  const enumerations = new Map();
  for (const layer of layers) {
    const declaration = `struct ${layer.type}Descriptor \\{`;
    const body = new RegExp(`${declaration}[^]*?\\n\\};`).exec(text)?.[0] ?? '';
    layer.comment = commentOn(text, declaration);
    for (const field of layer.fields) {
      field.comment = commentOn(body, `[\\w:<>]+ ${field.name}[ ;]`);
      const { enumeration: name, enumerators = [] } = field;
      if (name) enumerations.set(name, { name, enumerators, comment: commentOn(text, `WEFT_ENUM\\(${name},`) });
    }
  }
  return { layers, enumerations: [...enumerations.values()] };
}
