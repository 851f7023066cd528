// Prints the tables of docs/memory.md, for dist/ as it stands. An argument picks one: `long`, `large` or `huge`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { NODES_PER_BLOCK, measureLoad, writeFloatModel, writeFourBitModel } from './large-models.mjs';
import { measureLongRun } from './long-runs.mjs';

const ROUNDS = { runs: 100_000, 'random shapes': 10_000, 'loads into one runtime': 1000, loads: 1000 };
const SIZES = [
  { blocks: 30, width: 256 },
  { blocks: 30, width: 810 },
  { blocks: 300, width: 256 },
  { blocks: 300, width: 80 },
  { blocks: 3000, width: 24 },
  { blocks: 30, width: 2112 },
];
const HUGE_MODELS = {
  'Float, in one file': (folder) => writeFloatModel(folder, { blocks: 30, width: 2584, isOneFile: true }),
  '4-bit, with external data': (folder) => writeFourBitModel(folder, { layers: 287, width: 4096 }),
};

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

async function printLongRuns() {
  printRow('Work', 'Threads', 'JavaScript heap, MB', 'Wasm memory, MB', 'Table slots', 'Kernel modules', 'Process, MB');
  console.log('|---|--:|--:|--:|--:|--:|--:|');
  for (const [kind, rounds] of Object.entries(ROUNDS)) {
    for (const threads of [1, 2]) {
      const readings = await measureLongRun(kind, { threads }, [rounds / 10, rounds / 2, rounds]);
      const show = (key, format = String) => readings.map((reading) => format(reading[key])).join(', ');
      printRow(
        `${rounds.toLocaleString('en')} ${kind}`,
        threads,
        show('heapBytes', megabytes),
        show('wasmBytes', megabytes),
        show('tableSlots'),
        show('modules'),
        show('processBytes', (bytes) => Math.round(bytes / 1e6)),
      );
    }
  }
}

async function inNewFolder(work) {
  const folder = mkdtempSync(path.join(tmpdir(), 'weftnn-'));
  try {
    await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function printLargeModels() {
  printRow('Nodes', 'Weights, MB', 'Load and first run, ms', 'Wasm memory, MB');
  console.log('|--:|--:|--:|--:|');
  for (const size of SIZES) {
    await inNewFolder(async (folder) => {
      const { weightBytes, ms, wasmBytes } = await measureLoad(writeFloatModel(folder, size), 3);
      printRow(size.blocks * NODES_PER_BLOCK, megabytes(weightBytes), Math.round(ms), megabytes(wasmBytes));
    });
  }
}

async function printHugeModels() {
  // Not at the top, where the browser's driver would count in the long runs' heap.
  const { measureInChromium } = await import('./chromium.mjs');
  printRow('Model', 'Weights, MB', 'Source', 'Wasm memory, MB');
  console.log('|---|--:|---|--:|');
  for (const [name, write] of Object.entries(HUGE_MODELS)) {
    await inNewFolder(async (folder) => {
      const written = write(folder);
      printRow(name, megabytes(written.weightBytes), 'Node, a path', megabytes((await measureLoad(written)).wasmBytes));
      for await (const [source, bytes] of measureInChromium(written))
        printRow('', '', `Chromium, ${source}`, megabytes(bytes));
    });
  }
}

const TABLES = { long: printLongRuns, large: printLargeModels, huge: printHugeModels };
for (const name of process.argv[2] ? [process.argv[2]] : Object.keys(TABLES)) await TABLES[name]();
