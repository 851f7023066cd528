// The design with its earlier and undone forms. All of them outlast the page.
import { computed, effect, signal } from '@preact/signals';
import { type Design, KINDS } from './design.js';
import { EXAMPLES } from './examples.js';

interface History {
  /** From the oldest. */
  designs: Design[];
  /** The index of the one on show. */
  at: number;
}

const STORAGE_KEY = 'weftnn build 1';
const MAX_DESIGNS = 100;

/** Each tab goes on with its own, and a new tab with the one that was edited last. */
function restore(): History {
  try {
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? localStorage.getItem(STORAGE_KEY)!) as History;
    if (saved.designs[saved.at] && saved.designs.every(({ steps }) => steps.every(({ kind }) => kind in KINDS)))
      return saved;
  } catch {
    // Nothing was saved, or the browser keeps nothing for this site.
  }
  return { designs: [EXAMPLES.ReLU], at: 0 };
}

const history = signal(restore());
let lastField: string | undefined;

effect(() => {
  const text = JSON.stringify(history.value);
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(STORAGE_KEY, text);
  } catch {
    // Editing works without it.
  }
});

export const design = computed(() => history.value.designs[history.value.at]!);
export const canUndo = computed(() => history.value.at > 0);
export const canRedo = computed(() => history.value.at < history.value.designs.length - 1);

/** A row of edits to the same `field` is undone as one. */
export function edit(change: Partial<Design>, field?: string): void {
  const { designs, at } = history.value;
  const earlier = designs.slice(0, field !== undefined && field === lastField ? at : at + 1).slice(1 - MAX_DESIGNS);
  history.value = { designs: [...earlier, { ...design.value, ...change }], at: earlier.length };
  lastField = field;
}

function move(by: -1 | 1): void {
  history.value = { ...history.value, at: history.value.at + by };
  lastField = undefined;
}

export const undo = () => canUndo.value && move(-1);
export const redo = () => canRedo.value && move(1);
