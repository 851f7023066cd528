// Side modules call the core's functions, which it doesn't export: their names alone would add much to its download.
// The core holds only a table of their addresses, and each import of a side module is renamed to its number there.
// web/src/engine/side-module.ts links the result.
import { createHash } from 'node:crypto';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { startBuiltCore } from '../../web/built-core.mjs';
import { HEADER_BYTES, Reader, SECTIONS, listSections, readSection, section, text, unsigned } from './sections.mjs';
import { HAS_MAXIMUM } from './shared-memory.mjs';

const KINDS = { function: 0, table: 1, memory: 2, global: 3, tag: 4 };
const MOST_PAGES = 65536;

/** @typedef {{ from: string, name: string, kind: number, type: Buffer }} Import */

/**
 * @param {Buffer} module
 * @returns {Import[]}
 */
function readImports(module) {
  const reader = readSection(module, SECTIONS.import);
  return Array.from({ length: reader.unsigned() }, () => {
    const [from, name, kind] = [String(reader.sized()), String(reader.sized()), reader.unsigned()];
    const { rest } = reader;
    if (kind === KINDS.table || kind === KINDS.global || kind === KINDS.tag) reader.bytes(1);
    const hasLimits = kind === KINDS.table || kind === KINDS.memory;
    if (hasLimits && reader.unsigned() & HAS_MAXIMUM) reader.unsigned();
    reader.unsigned();
    return { from, name, kind, type: rest.subarray(0, rest.length - reader.rest.length) };
  });
}

/** @param {Import} entry */
const isSymbol = ({ from, kind }) => from.startsWith('GOT.') || (from === 'env' && kind === KINDS.function);

/** @param {Buffer} module */
function readSignatures(module) {
  const reader = readSection(module, SECTIONS.type);
  return Array.from({ length: reader.unsigned() }, () => {
    reader.bytes(1);
    return { parameters: [...reader.sized()], results: [...reader.sized()] };
  });
}

/**
 * The core's functions and data that the modules import, in the order of its table. Only a function that one of them
 * calls has a signature.
 * @param {Buffer[]} modules
 */
export function listSymbols(modules) {
  const imports = modules.flatMap((module) => {
    const signatures = readSignatures(module);
    return readImports(module)
      .filter(isSymbol)
      .map(({ from, name, kind, type }) => ({
        name,
        isData: from === 'GOT.mem',
        signature: kind === KINDS.function ? signatures[new Reader(type).unsigned()] : undefined,
      }));
  });
  imports.sort(
    (a, b) => Number(a.name > b.name) - Number(a.name < b.name) || Number(!a.signature) - Number(!b.signature),
  );
  const addressed = new Set(imports.filter(({ signature }) => !signature).map(({ name }) => name));
  return imports
    .filter(({ name }, i) => name !== imports[i - 1]?.name)
    .map((symbol) => ({ ...symbol, isOnlyCalled: !addressed.has(symbol.name) }));
}

/**
 * @param {Import} entry
 * @param {Map<string, number | undefined>} addresses
 */
function writeImport(entry, addresses) {
  const { from, name, kind, type } = entry;
  const names = isSymbol(entry) ? [kind === KINDS.function ? 'slot' : 'address', addresses.get(name)] : [from, name];
  return [...names.flatMap((part) => text(String(part))), kind, ...type];
}

/** Only a memory with a maximum can be shared. */
const MEMORY_LIMITS = [HAS_MAXIMUM, 0, ...unsigned(MOST_PAGES)];

/**
 * @param {Buffer} module
 * @param {Map<string, number | undefined>} addresses
 * @param {number} stamp
 */
function pack(module, addresses, stamp) {
  // The linker's first section, dylink.0, starts with the room that the module needs.
  const needs = readSection(module, SECTIONS.custom);
  needs.sized();
  needs.unsigned();
  needs.unsigned();
  const [dataBytes = 0, , tableSlots = 0] = Array.from({ length: 3 }, () => needs.unsigned());

  // The memory goes last, so that its flags are found from the section's end.
  const others = readImports(module).filter(({ kind }) => kind !== KINDS.memory);
  const imports = section(SECTIONS.import, [
    ...unsigned(others.length + 1),
    ...others.flatMap((entry) => writeImport(entry, addresses)),
    ...[...text('env'), ...text('memory'), KINDS.memory, ...MEMORY_LIMITS],
  ]);
  const sections = listSections(module)
    .slice(1)
    .map(({ id, content }) => (id === SECTIONS.import ? imports : section(id, content)));
  const headerFor = (/** @type {number} */ flagsOffset) => {
    const words = new Uint32Array([stamp, dataBytes, tableSlots, flagsOffset]);
    return section(SECTIONS.custom, [...text('weftnn'), ...new Uint8Array(words.buffer)]);
  };
  const start = module.subarray(0, HEADER_BYTES);
  const importsEnd = Buffer.concat([start, headerFor(0), ...sections.slice(0, sections.indexOf(imports) + 1)]).length;
  return Buffer.concat([start, headerFor(importsEnd - MEMORY_LIMITS.length), ...sections]);
}

/** Each is the core's first of its kind. Emscripten would rename these exports, or drop them. */
const SHARED = {
  memory: KINDS.memory,
  __indirect_function_table: KINDS.table,
  __stack_pointer: KINDS.global,
  __cpp_exception: KINDS.tag,
};

/**
 * @param {Buffer} core
 * @param {number} stamp
 */
function openToSideModules(core, stamp) {
  const names = WebAssembly.Module.exports(new WebAssembly.Module(new Uint8Array(core))).map(({ name }) => name);
  const added = Object.entries(SHARED).filter(([name]) => !names.includes(name));
  const old = readSection(core, SECTIONS.export);
  const exports = [
    ...unsigned(old.unsigned() + added.length),
    ...old.rest,
    ...added.flatMap(([name, kind]) => [...text(name), kind, 0]),
  ];
  return Buffer.concat([
    core.subarray(0, HEADER_BYTES),
    ...listSections(core).map(({ id, content }) => section(id, id === SECTIONS.export ? exports : content)),
    section(SECTIONS.custom, text(`weftnn ${stamp}`)),
  ]);
}

/**
 * Only the build reads the table, and zeros compress better. The linker may have left out its last zero bytes.
 * @param {Buffer} core
 * @param {Uint32Array} table
 */
function withoutTable(core, table) {
  const entries = Buffer.from(table.buffer, table.byteOffset, table.byteLength - table.BYTES_PER_ELEMENT);
  const start = core.indexOf(entries);
  return start < 0 ? core : core.fill(0, start, start + entries.length);
}

/**
 * Puts the side modules in `dist`, and stamps them and the core there as belonging together.
 * @param {string} folder Holds them as the linker left them.
 * @param {string} dist
 */
export async function packSideModules(folder, dist) {
  const files = readdirSync(folder).filter((file) => file.endsWith('.wasm'));
  const modules = files.map((file) => readFileSync(path.join(folder, file)));
  const symbols = listSymbols(modules);
  const core = await startBuiltCore();
  const table = new Uint32Array(core.wasmMemory.buffer, core._WeftLinkTable(), symbols.length);
  const addresses = new Map(symbols.map(({ name }, i) => [name, table[i]]));

  const coreFile = path.join(dist, 'core.wasm');
  const contents = Buffer.concat([readFileSync(coreFile), ...modules]);
  const stamp = createHash('sha256').update(contents).digest().readUInt32LE();
  writeFileSync(coreFile, openToSideModules(withoutTable(readFileSync(coreFile), table), stamp));
  for (const [i, module] of modules.entries())
    writeFileSync(path.join(dist, String(files[i])), pack(module, addresses, stamp));
}
