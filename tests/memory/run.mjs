// Prints the tables of docs/memory.md, for dist/ as it stands. An argument picks one: `long` or `large`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { NODES_PER_BLOCK, measureLoad } from './large-models.mjs';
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

async function printLargeModels() {
  printRow('Nodes', 'Weights, MB', 'Load and first run, ms', 'Wasm memory, MB');
  console.log('|--:|--:|--:|--:|');
  for (const size of SIZES) {
    const folder = mkdtempSync(path.join(tmpdir(), 'weftnn-'));
    try {
      const { weightBytes, ms, wasmBytes } = await measureLoad(folder, size, 3);
      printRow(size.blocks * NODES_PER_BLOCK, megabytes(weightBytes), Math.round(ms), megabytes(wasmBytes));
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

if (process.argv[2] !== 'large') await printLongRuns();
if (process.argv[2] !== 'long') await printLargeModels();
