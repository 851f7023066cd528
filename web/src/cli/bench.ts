import { setImmediate } from 'node:timers/promises';
import type { Inputs, LayerProfile, Model } from '../index.js';
import { formatInfo } from '../tensors/tensor.js';
import { checkStillOnGpu } from './backends.js';
import { type Command, toInteger } from './command.js';
import { checkWritable, write } from './files.js';
import { INPUT_FLAGS, makeInputs } from './inputs.js';
import { loadForInputs } from './loading.js';
import { formatAmount, formatMs, shorten, showStatus, table } from './terminal.js';

const WARM_UP_MS = 500;
const TIMED_MS = 1000;
const LEAST_RUNS = 5;
const MOST_PROFILED_RUNS = 100;
const SHOWN_LAYERS = 10;

/** Times runs until there have been `count` and `ms` have passed. */
async function timeRuns(model: Model, inputs: Inputs, task: string, count: number, ms: number): Promise<number[]> {
  const times: number[] = [];
  showStatus(task);
  for (const end = performance.now() + ms; times.length < count || performance.now() < end;) {
    const start = performance.now();
    if (model.isChoosing || model.backends.includes('GpuAcc')) await model.run(inputs);
    else model.runSync(inputs);
    times.push(performance.now() - start);
    showStatus(task, `${times.length} runs`);
  }
  return times.sort((a, b) => a - b);
}

function profileTable(layers: LayerProfile[], all = false): string[] {
  const total = layers.reduce((sum, { durationMs }) => sum + durationMs, 0) || 1;
  const shown = all ? layers : layers.toSorted((a, b) => b.durationMs - a.durationMs).slice(0, SHOWN_LAYERS);
  const rows = shown.map(({ durationMs, multiplyAdds, backend, type, name, fused }) => [
    formatMs(durationMs),
    `${((100 * durationMs) / total).toFixed(1)}%`,
    multiplyAdds ? formatAmount(multiplyAdds) : '',
    backend,
    type,
    fused.length > 0 ? `${shorten(name)} (+${fused.length})` : shorten(name),
  ]);
  return [
    shown.length < layers.length
      ? `The slowest ${shown.length} of ${layers.length} layers (--layers lists all)`
      : 'Layers',
    ...table(rows, ['Time', 'Share', 'Multiply-adds', 'Backend', 'Type', 'Name (+ fused layers)']),
  ];
}

export const bench: Command = {
  summary: 'Time a model and each of its layers, on random inputs unless you give some.',
  options: ['runs', 'layers', 'trace', ...INPUT_FLAGS, 'seed', 'backend', 'threads', 'force'],
  async execute(flags, source) {
    const count = flags.runs === undefined ? undefined : toInteger(flags.runs, '--runs', 1);
    const { model, loadMs, wishes } = await loadForInputs(source, flags);
    const inputs = await makeInputs(flags, model.inputs, wishes, true);
    if (flags.trace) checkWritable(flags.trace, flags.force);

    const [firstMs = 0] = await timeRuns(model, inputs, 'First run', 1, 0);
    // Pipelines compile meanwhile, which the event loop must turn to hear of.
    while (model.isChoosing) await setImmediate(await timeRuns(model, inputs, 'Choosing a backend', 1, 0));
    // The engine optimizes code only once it has run for a while.
    await timeRuns(model, inputs, 'Warming up', 0, WARM_UP_MS - firstMs);
    const times = await timeRuns(model, inputs, 'Timing', count ?? LEAST_RUNS, count ? 0 : TIMED_MS);
    const [minMs = 0, medianMs = 0, p90Ms = 0] = [0, 0.5, 0.9].map((share) => times[Math.floor(share * times.length)]);
    showStatus('Profiling');
    const { layers, chromeTrace } = await model.profile(inputs, {
      runs: Math.min(Math.ceil(times.length / 2), MOST_PROFILED_RUNS),
    });
    checkStillOnGpu(model, flags);
    if (flags.trace) await write(flags.trace, [chromeTrace], flags.force);

    const { backends, backendsReason, threads, threadsReason } = model;
    const shapes = Object.entries(inputs).map(([name, { type, shape }]) => ({ name, type, shape }));
    return {
      json: {
        inputs: shapes,
        backends,
        backendsReason,
        threads,
        threadsReason,
        loadMs,
        firstMs,
        runs: times.length,
        minMs,
        medianMs,
        p90Ms,
        layers,
      },
      lines: [
        ...table([
          ...shapes.map((input) => ['Input', `${shorten(input.name)}: ${formatInfo(input)}`]),
          ['Backend', backendsReason ? `${backends[0]} (${backendsReason})` : backends[0]!],
          ['Threads', threadsReason ? `${threads} (${threadsReason})` : threads],
          ['Load', formatMs(loadMs)],
          ['First run', formatMs(firstMs)],
          [
            'Median',
            `${formatMs(medianMs)} of ${times.length} runs (least ${formatMs(minMs)}, 90% within ${formatMs(p90Ms)})`,
          ],
        ]),
        '',
        ...profileTable(layers, flags.layers),
      ],
    };
  },
};
