import { useEffect } from 'preact/hooks';
import { InputsForm } from '../model/InputsForm.js';
import { ModelHeading, ModelPicker } from '../model/ModelPicker.js';
import { currentModel } from '../model/open-model.js';
import { formatMs, plural } from '../shared/format.js';
import { FailureOf, Status } from '../shared/Status.js';
import { GraphPanel } from './GraphPanel.js';
import './inspect.css';
import { Inspection } from './inspection.js';
import { LayerPanel } from './LayerPanel.js';
import { ProfileTable } from './ProfileTable.js';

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
            {report &&
              `${formatMs(report.ms)} on ${plural(report.threads, 'thread')}${report.firstNaN ? '' : ', no NaN'}`}
          </p>
          {report?.firstNaN && (
            <button type="button" class="nan" onClick={() => inspection.jumpToNaN()}>
              Jump to the first NaN
            </button>
          )}
          <button type="button" onClick={() => inspection.save()}>
            Save as .weft
          </button>
          <button class="primary">Run</button>
        </div>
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
