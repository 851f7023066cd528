// Gzip finds repeats only within 32 KB, so the core is 7% smaller with each function among those that resemble it.
import { readFileSync, writeFileSync } from 'node:fs';
import { runBinaryen } from './binaryen.mjs';
import { SECTIONS, readSection, section, sized, text, unsigned } from './sections.mjs';

/** Binaryen gives these indices, which take one byte, to the functions that are called most. */
const SHORT_INDICES = 128;
const PHRASE_BYTES = 6;
/** A phrase that more functions have is always in reach. */
const MOST_USERS = 200;
/** At 1, a long function would wait until nearly all its phrases were familiar. */
const SIZE_PENALTY = 0.75;
/** Over this distance, a repeat loses most of its worth. */
const FADING_BYTES = 30_000;

/**
 * @typedef {{ index: number, size: number, phrases: Set<Phrase>, weight: number, familiarity: number }} Candidate
 * @typedef {{ users: Candidate[], freshness: number }} Phrase
 */

/**
 * @param {Buffer[]} bodies
 * @returns {Candidate[]}
 */
function findPhrases(bodies) {
  /** @type {Map<string, Phrase>} */
  const known = new Map();
  return bodies.map((body, index) => {
    /** @type {Candidate} */
    const candidate = {
      index,
      size: body.length,
      phrases: new Set(),
      weight: body.length ** -SIZE_PENALTY,
      familiarity: 0,
    };
    for (let end = PHRASE_BYTES; end <= body.length; end++) {
      const text = body.toString('latin1', end - PHRASE_BYTES, end);
      const phrase = known.get(text) ?? { users: [], freshness: 0 };
      known.set(text, phrase);
      candidate.phrases.add(phrase);
    }
    for (const phrase of candidate.phrases) phrase.users.push(candidate);
    return candidate;
  });
}

/**
 * Indices of bodies. Each is the one that, for its size, has most in common with those just before it.
 * @param {Buffer[]} bodies
 */
function orderByLikeness(bodies) {
  const left = findPhrases(bodies);
  const order = [];
  let position = 0;
  while (left.length > 0) {
    const next = left.reduce((best, each) => (each.familiarity > best.familiarity ? each : best));
    left.splice(left.indexOf(next), 1);
    order.push(next.index);
    position += next.size;
    // Weighting new phrases up does the same as fading all the old ones.
    const freshness = Math.exp(position / FADING_BYTES);
    for (const phrase of next.phrases) {
      if (phrase.users.length > MOST_USERS) continue;
      const gain = (freshness - phrase.freshness) / Math.sqrt(phrase.users.length);
      for (const user of phrase.users) user.familiarity += gain * user.weight;
      phrase.freshness = freshness;
    }
  }
  return order;
}

/**
 * A name section, whose names sort the functions into an order.
 * @param {number[]} order
 */
function namesFor(order) {
  const FUNCTION_NAMES = 1;
  const entries = [...order.entries()]
    .sort(([, a], [, b]) => a - b)
    .flatMap(([place, index]) => [...unsigned(index), ...text(String(place).padStart(6, '0'))]);
  const names = sized([...unsigned(order.length), ...entries]);
  return section(SECTIONS.custom, [...text('name'), FUNCTION_NAMES, ...names]);
}

/**
 * Rewrites a module that has no names. Binaryen does the renumbering.
 * @param {string} file
 */
export function groupSimilarFunctions(file) {
  const module = readFileSync(file);
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === 'function');
  const code = readSection(module, SECTIONS.code);
  const bodies = Array.from({ length: code.unsigned() }, () => code.sized());
  const moved = orderByLikeness(bodies.slice(SHORT_INDICES - imports.length));
  const order = [...Array(SHORT_INDICES).keys(), ...moved.map((index) => SHORT_INDICES + index)];
  writeFileSync(file, Buffer.concat([module, namesFor(order)]));
  runBinaryen('wasm-opt', '--reorder-functions-by-name', '-s=2', file, '-o', file);
}
