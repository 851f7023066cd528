// Gives two engines the same inputs, threads, warm-up and turns. Only one of them works at a time.
import { type Remote, proxy } from 'comlink';
import type { OpenModel } from '../model/open-model.js';
import type { Choice } from '../shared/device.js';
import { isDownloadError, messageOf } from '../shared/errors.js';
import { median } from '../shared/numbers.js';
import type { Attempt } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import type { Difference } from './agreement.js';
import classicUrl from './classic-worker.js?url';
import type { Contestant, EngineName } from './contestant.js';
import contestantUrl from './contestant.js?worker&url';
import type { Settings } from './engines/engine.js';

export const RULES = { warmUpMs: 1000, turns: 8, turnMs: 100 };
/** Threads spin for a while after a run, which must not be at the other engine's cost. */
const REST_MS = 50;

export interface Score {
  name: EngineName;
  /** Where and why it dropped out. It then has no times. */
  failure?: { stage: 'load' | 'run'; message: string };
  ms?: number;
  firstMs?: number;
  threads?: number;
  choice?: Choice;
  size?: { bytes: number; gzipped: number };
}

export interface RaceResult {
  scores: [ours: Score, peer: Score];
  /** Undefined unless both finished. */
  difference?: Difference;
}

interface Entry {
  score: Score;
  stage: 'load' | 'run';
  contestant: Remote<Contestant>;
  samples: number[];
}

async function openEntry(name: EngineName, signal: AbortSignal): Promise<Entry> {
  const create = () => new Worker(classicUrl, { name: new URL(contestantUrl, location.href).href });
  return { score: { name }, stage: 'load', contestant: await connect<Contestant>(create, signal), samples: [] };
}

/** An engine that fails is out, and the other goes on alone. A failed download is no engine's fault, and ends the race. */
async function inTurn(entries: Entry[], step: (entry: Entry) => Promise<unknown>): Promise<void> {
  for (const entry of entries.filter(({ score }) => score.failure === undefined)) {
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    await step(entry).catch((error) => {
      if (isDownloadError(error)) throw error;
      entry.score.failure = { stage: entry.stage, message: messageOf(error) };
    });
  }
}

async function compete(
  entries: [Entry, Entry],
  model: OpenModel,
  settings: Settings,
  { report, signal }: Attempt,
): Promise<RaceResult> {
  const inputs = await model.worker.ask((examiner) => examiner.makeWorkingInputs(model.plan.value), signal);
  const [ours, peer] = entries;
  await inTurn(entries, async (entry) => {
    const { contestant, score } = entry;
    // No peer can choose, so it follows weftnn.
    const device =
      entry === peer && settings.device === 'auto' ? (ours.score.choice?.device ?? 'cpu') : settings.device;
    await contestant.fetchEngine(score.name, { ...settings, device }, proxy(report));
    report({ label: `Starting ${score.name}` });
    await contestant.load(model.files);
    entry.stage = 'run';
    Object.assign(score, await contestant.runFirst(inputs));
    score.choice = await contestant.choose();
  });
  await inTurn(entries, ({ contestant, score }) => {
    report({ label: `Warming up ${score.name}` });
    return contestant.takeTurn(RULES.warmUpMs);
  });
  for (let turn = 0; turn < RULES.turns; turn++) {
    report({ label: `Turn ${turn + 1} of ${RULES.turns}`, share: turn / RULES.turns });
    await inTurn(turn % 2 ? entries.toReversed() : entries, async ({ contestant, samples }) =>
      samples.push(...(await contestant.takeTurn(RULES.turnMs))),
    );
  }
  report({ label: 'Comparing outputs and sizes' });
  await inTurn(entries, async ({ contestant, score, samples }) => {
    score.size = await contestant.weigh();
    score.ms = median(samples);
    // A GPU may have been lost on the way.
    score.choice = await contestant.choose();
  });
  const bothFinished = entries.every(({ score }) => score.failure === undefined);
  const difference = bothFinished ? await ours.contestant.differenceFrom(await peer.contestant.outputs()) : undefined;
  return { scores: [ours.score, peer.score], difference };
}

/** Each race has new workers, so that neither engine is warm from an earlier one. */
export async function race(
  model: OpenModel,
  peer: EngineName,
  settings: Settings,
  attempt: Attempt,
): Promise<RaceResult> {
  const finished = new AbortController();
  const signal = AbortSignal.any([attempt.signal, finished.signal]);
  try {
    return await compete(
      await Promise.all([openEntry('weftnn', signal), openEntry(peer, signal)]),
      model,
      settings,
      attempt,
    );
  } finally {
    finished.abort();
  }
}
