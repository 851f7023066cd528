// Gives two engines the same inputs, threads, warm-up and turns. Only one of them works at a time.
import { type Remote, proxy } from 'comlink';
import type { OpenModel } from '../model/open-model.js';
import { median } from '../shared/numbers.js';
import { type Attempt, type Report, messageOf } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import classicUrl from './classic-worker.js?url';
import type { Contestant, EngineName } from './contestant.js';
import contestantUrl from './contestant.js?worker&url';

export const RULES = { warmUpMs: 1000, turns: 8, turnMs: 100 };
/** Threads spin for a while after a run, which must not be at the other engine's cost. */
const REST_MS = 50;

export interface Score {
  name: EngineName;
  /** Why it couldn't run the model. It then has no times. */
  failure?: string;
  ms?: number;
  firstMs?: number;
  threads?: number;
  size?: { bytes: number; gzipped: number };
}

export interface RaceResult {
  scores: [ours: Score, peer: Score];
  /** Undefined unless both finished. */
  difference?: number;
}

interface Lane {
  score: Score;
  contestant: Remote<Contestant>;
  samples: number[];
}

async function openLane(name: EngineName, signal: AbortSignal): Promise<Lane> {
  const worker = new Worker(classicUrl, { name: new URL(contestantUrl, location.href).href });
  return { score: { name }, contestant: await connect<Contestant>(worker, signal), samples: [] };
}

/** An engine that fails is out, and the other goes on alone. */
async function inTurn(lanes: Lane[], step: (lane: Lane) => Promise<unknown>): Promise<void> {
  for (const lane of lanes.filter(({ score }) => score.failure === undefined)) {
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    await step(lane).catch((error) => (lane.score.failure = messageOf(error)));
  }
}

async function compete(lanes: [Lane, Lane], model: OpenModel, threads: number, report: Report): Promise<RaceResult> {
  const inputs = await model.examiner.makeInputs(model.plan.value);
  await inTurn(lanes, ({ contestant, score }) => contestant.fetchEngine(score.name, threads, proxy(report)));
  await inTurn(lanes, async ({ contestant, score }) => {
    report({ label: `Starting ${score.name}` });
    Object.assign(score, await contestant.start(model.files, inputs, threads));
  });
  await inTurn(lanes, ({ contestant, score }) => {
    report({ label: `Warming up ${score.name}` });
    return contestant.takeTurn(RULES.warmUpMs);
  });
  for (let turn = 0; turn < RULES.turns; turn++) {
    report({ label: `Turn ${turn + 1} of ${RULES.turns}`, share: turn / RULES.turns });
    await inTurn(turn % 2 ? lanes.toReversed() : lanes, async ({ contestant, samples }) =>
      samples.push(...(await contestant.takeTurn(RULES.turnMs))),
    );
  }
  report({ label: 'Comparing outputs and sizes' });
  await inTurn(lanes, async ({ contestant, score, samples }) => {
    score.size = await contestant.weigh();
    score.ms = median(samples);
  });
  const [ours, peer] = lanes;
  const bothFinished = lanes.every(({ score }) => score.failure === undefined);
  const difference = bothFinished ? await ours.contestant.differenceFrom(await peer.contestant.outputs()) : undefined;
  return { scores: [ours.score, peer.score], difference };
}

/** Each race has new workers, so that neither engine is warm from an earlier one. */
export async function race(model: OpenModel, peer: EngineName, threads: number, attempt: Attempt): Promise<RaceResult> {
  const finished = new AbortController();
  const signal = AbortSignal.any([attempt.signal, finished.signal]);
  try {
    return await compete(
      await Promise.all([openLane('weftnn', signal), openLane(peer, signal)]),
      model,
      threads,
      attempt.report,
    );
  } finally {
    finished.abort();
  }
}
