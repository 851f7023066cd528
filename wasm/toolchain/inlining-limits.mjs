// WebKit up to Safari 26.0 inlines every small function into a hot one, eight calls deep, even on paths that only throw.
// In code as finely divided as the core's, that takes its optimizer over a second in a first load, and the page waits:
// each function with SIMD is compiled at its first call, from the same queue. So the few functions through which most
// code would be inlined get dead bytes, which make them too large for it and cost little after gzip.
import { readFileSync, writeFileSync } from 'node:fs';
import { runBinaryen } from './binaryen.mjs';
import { SECTIONS, readSection, sized, unsigned, withSection } from './sections.mjs';

/** WebKit inlines no function of this size. */
const TOO_LARGE_BYTES = 200;
/** A call that stands for less code than this is quick to optimize, and worth inlining. */
const HARMLESS_BYTES = 100;
/** These leave a tenth of the optimizer's work. Twice as many gain nothing more. */
const PADDED_FUNCTIONS = 80;
const [UNREACHABLE, END, RETURN, CALL] = [0x00, 0x0b, 0x0f, 0x10];

/**
 * `size` is with all that would be inlined into it, and `copies` is how often it would be inlined in the whole module.
 * @typedef {{ body: Buffer, calls: Node[], size: number, copies: number }} Node
 */

/** @param {string} file */
function readCallGraph(file) {
  const module = readFileSync(file);
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === 'function');
  const code = readSection(module, SECTIONS.code);
  /** @type {Node[]} */
  const nodes = Array.from({ length: code.unsigned() }, () => ({ body: code.sized(), calls: [], size: 0, copies: 0 }));
  const graph = runBinaryen('wasm-opt', '--print-call-graph', file);
  // Binaryen lists each pair once.
  for (const [, from, to] of graph.matchAll(/"(\d+)" -> "(\d+)"/g)) {
    const [caller, callee] = /** @type {[Node, Node]} */ ([nodes[Number(from)], nodes[Number(to)]]);
    const call = Buffer.from([CALL, ...unsigned(imports.length + Number(to))]);
    for (let at = -1; (at = caller.body.indexOf(call, at + 1)) >= 0;) caller.calls.push(callee);
  }
  return nodes;
}

/** @param {Node[]} nodes */
function calleesFirst(nodes) {
  const seen = new Set();
  /** @type {(node: Node) => Node[]} */
  const visit = (node) => (seen.size === seen.add(node).size ? [] : [...node.calls.flatMap(visit), node]);
  return nodes.flatMap(visit);
}

/** @param {Node[]} ordered with callees first */
function findMostInlined(ordered) {
  const inlinedBy = (/** @type {Node} */ node) => node.calls.filter(({ body }) => body.length < TOO_LARGE_BYTES);
  for (const node of ordered) Object.assign(node, { size: node.body.length, copies: 0 });
  for (const node of ordered) for (const callee of inlinedBy(node)) node.size += callee.size;
  for (const node of ordered.toReversed()) for (const callee of inlinedBy(node)) callee.copies += node.copies + 1;
  const cost = (/** @type {Node} */ { size, copies }) => (size > HARMLESS_BYTES ? size * copies : 0);
  return ordered.reduce((worst, node) => (cost(node) > cost(worst) ? node : worst));
}

/**
 * Rewrites a module that has no names.
 * @param {string} file
 */
export function limitInlining(file) {
  const nodes = readCallGraph(file);
  const ordered = calleesFirst(nodes);
  for (let count = 0; count < PADDED_FUNCTIONS; count++) {
    const node = findMostInlined(ordered);
    const deadBytes = Array(TOO_LARGE_BYTES - node.body.length).fill(UNREACHABLE);
    node.body = Buffer.from([...node.body.subarray(0, -1), RETURN, ...deadBytes, END]);
  }
  const code = [...unsigned(nodes.length), ...nodes.flatMap(({ body }) => sized([...body]))];
  writeFileSync(file, withSection(readFileSync(file), SECTIONS.code, code));
}
