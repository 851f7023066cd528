import { describeChoice } from '../shared/device.js';
import { formatBytes, formatMs, plural } from '../shared/format.js';
import { Alert } from '../shared/Status.js';
import type { RaceResult, Score } from './referee.js';
import { agreementOf, verdictOf } from './verdict.js';

interface MeasureProps {
  title: string;
  scores: Score[];
  valueOf: (score: Score) => number;
  format: (value: number) => string;
  noteOf?: (score: Score) => string;
}

function Measure({ title, scores, valueOf, format, noteOf }: MeasureProps) {
  const largest = Math.max(...scores.map(valueOf));
  return (
    <div class="measure" role="group" aria-label={title}>
      <h3>{title}</h3>
      <dl>
        {scores.map((score) => (
          <div key={score.name} class={score.name === 'weftnn' ? 'ours' : 'theirs'}>
            <dt>{score.name}</dt>
            <dd>
              <span class="bar" style={{ width: `${(100 * valueOf(score)) / largest}%` }} />
              <span>
                <strong>{format(valueOf(score))}</strong> <span class="note">{noteOf?.(score)}</span>
              </span>
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function Scoreboard({ result, isQuantized }: { result: RaceResult; isQuantized: boolean }) {
  const scores = result.scores.filter(({ ms }) => ms !== undefined);
  const { difference } = result;
  return (
    <section class="card scoreboard" aria-label="Result">
      <hgroup>
        <h2>{verdictOf(result)}</h2>
        {difference && (
          <p class={difference.isHarmless ? 'agrees' : 'differs'}>{agreementOf(difference, isQuantized)}</p>
        )}
        {scores.map(
          ({ name, choice }) =>
            (choice!.reason || choice!.isChoosing) && (
              <p key={name}>
                {name} ran {describeChoice(choice!)}.
              </p>
            ),
        )}
      </hgroup>
      {result.scores.map(({ name, failure }) => (
        <Alert key={name}>{failure && `${name}: ${failure.message}`}</Alert>
      ))}
      {scores.length > 0 && (
        <>
          <Measure
            title="One run"
            scores={scores}
            valueOf={({ ms }) => ms!}
            format={formatMs}
            noteOf={({ threads, choice }) => `on ${choice!.device === 'gpu' ? 'the GPU' : plural(threads!, 'thread')}`}
          />
          <Measure
            title="Start to first result"
            scores={scores}
            valueOf={({ firstMs }) => firstMs!}
            format={formatMs}
          />
          <Measure
            title="Download, gzipped"
            scores={scores}
            valueOf={({ size }) => size!.gzipped}
            format={formatBytes}
            noteOf={({ size }) => `${formatBytes(size!.bytes)} unpacked`}
          />
        </>
      )}
    </section>
  );
}
