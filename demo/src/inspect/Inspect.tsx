import { useEffect } from 'preact/hooks';
import { InputsForm } from '../model/InputsForm.js';
import { ModelHeading, ModelPicker } from '../model/ModelPicker.js';
import { currentModel } from '../model/open-model.js';
import type { RunReport } from '../model/worker/examiner.js';
import { describeChoice } from '../shared/device.js';
import { DeviceSwitch } from '../shared/DeviceSwitch.js';
import { formatMs, plural } from '../shared/format.js';
import { FailureOf, Status } from '../shared/Status.js';
import { GraphPanel } from './GraphPanel.js';
import './inspect.css';
import { Inspection } from './inspection.js';
import { LayerPanel } from './LayerPanel.js';
import { ProfileTable } from './ProfileTable.js';

function describeRun({ ms, threads, choice, firstNaN }: RunReport): string {
  const where = choice.device === 'gpu' ? 'the GPU' : plural(threads, 'thread');
  return `${formatMs(ms)} on ${where}${firstNaN ? '' : ', no NaN'}`;
}

function Workbench({ inspection }: { inspection: Inspection }) {
  const { model, running, saving } = inspection;
  const report = inspection.report.value;
  useEffect(() => inspection.follow(), [inspection]);
  return (
    <>
      <form
        class="card compact"
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          inspection.run();
        }}
      >
        <div class="row">
          <ModelHeading model={model} />
          {running.progress.value && (
            <>
              <Status task={running} />
              <button type="button" onClick={() => running.stop()}>
                Stop
              </button>
            </>
          )}
          <p class="muted" role="status">
            {report && describeRun(report)}
          </p>
          {report?.firstNaN && (
            <button type="button" class="nan" onClick={() => inspection.jumpToNaN()}>
              Jump to the first NaN
            </button>
          )}
          <DeviceSwitch />
          <button type="button" onClick={() => inspection.save()}>
            Save as .weft
          </button>
          <button class="primary">Run</button>
        </div>
        {report && (report.choice.reason || report.choice.isChoosing) && (
          <p class="note">It ran {describeChoice(report.choice)}.</p>
        )}
        <InputsForm model={model} />
        <FailureOf task={running} />
        <Status task={saving} />
      </form>
      <div class="workbench">
        <GraphPanel inspection={inspection} />
        <LayerPanel inspection={inspection} />
      </div>
      {report && <ProfileTable inspection={inspection} report={report} />}
    </>
  );
}

export function Inspect() {
  const model = currentModel.value;
  return (
    <>
      <ModelPicker title="See inside a model" />
      {model && <Workbench key={model} inspection={Inspection.of(model)} />}
    </>
  );
}
