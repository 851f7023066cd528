import { pictureLayoutOf, withInput } from '../model/input-plan.js';
import { InputsForm } from '../model/InputsForm.js';
import { ModelHeading, ModelPicker } from '../model/ModelPicker.js';
import { currentModel, openFiles } from '../model/open-model.js';
import { useDrop } from '../shared/files.js';
import { formatMs, plural } from '../shared/format.js';
import { Status } from '../shared/Status.js';
import { GraphPanel } from './GraphPanel.js';
import './inspect.css';
import { Inspection } from './inspection.js';
import { LayerPanel } from './LayerPanel.js';
import { ProfileTable } from './ProfileTable.js';

/** A picture or a .npy file goes to the input of its name, or to the first that can take it. Anything else is a model. */
function takeFiles(files: [File, ...File[]]): void {
  const model = currentModel.value;
  const sourceOf = ({ name, type }: File) =>
    name.endsWith('.npy') ? 'npy' : type.startsWith('image/') ? 'picture' : undefined;
  if (!model || !files.every(sourceOf)) return openFiles(files);
  for (const file of files) {
    const source = sourceOf(file);
    const fitting = model.inputs.filter((port) => source === 'npy' || pictureLayoutOf(port));
    const port = fitting.find(({ name }) => file.name.startsWith(`${name}.`)) ?? fitting[0];
    if (!port) return openFiles(files);
    model.plan.value = withInput(model.plan.value, model.inputs.indexOf(port), { source, file });
  }
  Inspection.of(model).run();
}

function Workbench({ inspection }: { inspection: Inspection }) {
  const { model, running, saving } = inspection;
  const report = inspection.report.value;
  const isFresh = report && !running.progress.value && !running.error.value;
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
          {running.progress.value && <Status task={running} />}
          <p class="muted" role="status">
            {isFresh &&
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
        {running.error.value && <Status task={running} />}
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
  useDrop(takeFiles);
  const model = currentModel.value;
  return (
    <>
      <ModelPicker title="See inside a model" />
      {model && <Workbench key={model} inspection={Inspection.of(model)} />}
    </>
  );
}
