import { useEffect, useState } from 'preact/hooks';
import { InputsForm } from '../model/InputsForm.js';
import { ModelHeading, ModelPicker } from '../model/ModelPicker.js';
import { type OpenModel, currentModel, isOnnx, openFiles } from '../model/open-model.js';
import { Select } from '../shared/controls.js';
import { useDrop } from '../shared/files.js';
import { range } from '../shared/numbers.js';
import { Status } from '../shared/Status.js';
import { Task } from '../shared/task.js';
import type { EngineName } from './contestant.js';
import './race.css';
import { RULES, type RaceResult, race } from './referee.js';
import { Scoreboard } from './Scoreboard.js';

const MAX_THREADS = crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 8) : 1;
const THREADS = Object.fromEntries(range(MAX_THREADS).map((i) => [i + 1, String(i + 1)]));
const PEERS = { 'LiteRT.js': 'LiteRT.js (.tflite)', 'onnxruntime-web': 'onnxruntime-web (.onnx)' };

function Track({ model }: { model: OpenModel }) {
  const [racing] = useState(() => new Task());
  const [peer, setPeer] = useState<EngineName>(isOnnx(model) ? 'onnxruntime-web' : 'LiteRT.js');
  const [threads, setThreads] = useState('1');
  const [result, setResult] = useState<RaceResult>();
  useEffect(() => () => racing.stop(), []);

  function onSubmit(event: Event) {
    event.preventDefault();
    if (racing.progress.value) return racing.stop();
    setResult(undefined);
    racing.start('Getting ready', "Can't race", async (attempt) =>
      setResult(await race(model, peer, Number(threads), attempt)),
    );
  }

  return (
    <>
      <form class="card" noValidate onSubmit={onSubmit}>
        <div class="row">
          <ModelHeading model={model} />
          <Select<EngineName> label="Against" options={PEERS} value={peer} onChange={setPeer} />
          <Select<string> label="Threads" options={THREADS} value={threads} onChange={setThreads} />
          <button class="primary">{racing.progress.value ? 'Stop' : 'Start the race'}</button>
        </div>
        <InputsForm model={model} />
      </form>
      <div class="track">
        <div aria-live="polite">
          {result ? (
            <Scoreboard result={result} />
          ) : (
            <div class="card waiting" aria-live="off">
              <Status task={racing} />
              {!racing.progress.value && (
                <p class="muted">Starting the race downloads {peer} from this site, and times it beside weftnn.</p>
              )}
            </div>
          )}
        </div>
        <Rules />
      </div>
    </>
  );
}

function Rules() {
  return (
    <section class="card rules">
      <h2>The rules</h2>
      <ul>
        <li>Both get the same file, inputs and number of threads, in a new worker each. Both use the CPU only.</li>
        <li>
          Each warms up for {RULES.warmUpMs / 1000} s. They then take {RULES.turns} turns of {RULES.turnMs} ms each, and
          swap who goes first.
        </li>
        <li>A run's time is the median, with the copying of inputs and outputs.</li>
        <li>The download is every file that the runtime fetched, without the model.</li>
        {!crossOriginIsolated && <li>This host doesn't isolate the page, so there is only one thread.</li>}
      </ul>
    </section>
  );
}

export function Race() {
  useDrop(openFiles);
  const model = currentModel.value;
  return (
    <>
      <ModelPicker title="Race it on your machine" />
      {model && <Track key={model} model={model} />}
    </>
  );
}
