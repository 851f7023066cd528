import { useEffect } from 'preact/hooks';
import { InputsForm } from '../model/InputsForm.js';
import { ModelHeading, ModelPicker } from '../model/ModelPicker.js';
import { currentModel } from '../model/open-model.js';
import { Select } from '../shared/controls.js';
import { DeviceSwitch } from '../shared/DeviceSwitch.js';
import { range } from '../shared/numbers.js';
import { Status } from '../shared/Status.js';
import type { EngineName } from './contestant.js';
import { Meeting } from './meeting.js';
import './race.css';
import { RULES } from './referee.js';
import { Scoreboard } from './Scoreboard.js';

const MAX_THREADS = crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, 8) : 1;
const THREADS = Object.fromEntries(range(MAX_THREADS).map((i) => [i + 1, String(i + 1)]));
const PEERS = { 'LiteRT.js': 'LiteRT.js (.tflite)', 'onnxruntime-web': 'onnxruntime-web (.onnx)' };

function Track({ meeting }: { meeting: Meeting }) {
  const { model, racing, peer, threads } = meeting;
  const result = meeting.result.value;
  // Whatever another part does would be at one engine's cost.
  useEffect(() => () => racing.stop(), []);

  function onSubmit(event: Event) {
    event.preventDefault();
    if (racing.progress.value) racing.stop();
    else meeting.start();
  }

  return (
    <>
      <form class="card" noValidate onSubmit={onSubmit}>
        <div class="row">
          <ModelHeading model={model} />
          <DeviceSwitch />
          <Select<EngineName>
            label="Against"
            options={PEERS}
            value={peer.value}
            onChange={(name) => (peer.value = name)}
          />
          <Select<string>
            label="Threads"
            options={THREADS}
            value={String(threads.value)}
            onChange={(count) => (threads.value = Number(count))}
          />
          <button class="primary">{racing.progress.value ? 'Stop' : 'Start the race'}</button>
        </div>
        <InputsForm model={model} />
      </form>
      <div class="track">
        <div aria-live="polite">
          {result ? (
            <Scoreboard result={result} isQuantized={model.isQuantized} />
          ) : (
            <div class="card waiting" aria-live="off">
              <Status task={racing} />
              {!racing.progress.value && !racing.error.value && (
                <p class="muted">
                  Starting the race downloads {peer.value} from this site, and times it beside weftnn.
                </p>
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
        <li>Both get the same file, inputs and number of threads, in a new worker each.</li>
        <li>With GPU, each uses its own WebGPU backend. With Auto, weftnn chooses first, and the peer follows it.</li>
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
  const model = currentModel.value;
  return (
    <>
      <ModelPicker title="Race it on your machine" />
      {model && <Track key={model} meeting={Meeting.of(model)} />}
    </>
  );
}
