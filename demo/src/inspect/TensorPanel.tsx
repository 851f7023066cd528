import { useEffect, useState } from 'preact/hooks';
import type { TensorId } from '../model/diagram.js';
import { pictureLayoutOf } from '../model/input-plan.js';
import { type OpenModel, isOnnx } from '../model/open-model.js';
import type { RunReport } from '../model/worker/examiner.js';
import type { TensorReport, TensorWindow } from '../model/worker/tensor-reader.js';
import { Facts } from '../shared/controls.js';
import { saveFile } from '../shared/download.js';
import { formatInfo, formatNumber } from '../shared/format.js';
import { Status } from '../shared/Status.js';
import { Task } from '../shared/task.js';
import { Histogram, Maps, Values } from './tensor-views.js';
import './tensor.css';

function describe({ info, round, rounds }: TensorReport): string {
  const { scales = [], zeroPoints = [] } = info.quantization ?? {};
  return [
    formatInfo(info),
    scales.length === 1 && `scale ${formatNumber(scales[0]!)}, zero point ${zeroPoints[0]}`,
    scales.length > 1 && `${scales.length} scales`,
    rounds > 1 && `round ${round} of ${rounds}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function TensorPanel({ model, run, id }: { model: OpenModel; run: RunReport; id: TensorId }) {
  const [task] = useState(() => new Task());
  const [report, setReport] = useState<TensorReport | 'absent'>();
  // Another run may have other shapes, so it starts from the first page.
  const [moved, setMoved] = useState<{ run: RunReport; window: TensorWindow }>();
  const usualLayout = model.inputs.map(pictureLayoutOf).find(Boolean) ?? (isOnnx(model) ? 'nchw' : 'nhwc');
  const window = moved?.run === run ? moved.window : { usualLayout, firstMap: 0, mapCount: 12, valueCount: 10 };
  const move = (change: Partial<TensorWindow>) => setMoved({ run, window: { ...window, ...change } });

  useEffect(() => {
    task.start('Reading the tensor', "Can't read the tensor", async ({ signal }) => {
      const report = await model.worker.ask((examiner) => examiner.readTensor(id, window));
      signal.throwIfAborted();
      setReport(report ?? 'absent');
    });
    return () => task.stop();
  }, [run, moved]);

  if (!report || task.error.value) return <Status task={task} />;
  if (report === 'absent')
    return <p class="note">The run reported no tensor here. It may be on a branch that wasn't taken.</p>;
  const { finite, nans, infinities } = report.statistics;
  const save = () =>
    void model.worker
      .ask((examiner) => examiner.saveTensor())
      .then((bytes) => saveFile(`${id.name || 'tensor'}.npy`, bytes));
  return (
    <div class="stack tensor" role="group" aria-label="Tensor">
      <hgroup>
        <h3>Tensor {id.name}</h3>
        <p>{describe(report)}</p>
      </hgroup>
      {report.maps && <Maps maps={report.maps} window={window} onMove={move} />}
      <Facts
        kind="figures"
        items={[
          ['Minimum', finite && formatNumber(finite.min)],
          ['Maximum', finite && formatNumber(finite.max)],
          ['Mean', finite && formatNumber(finite.mean)],
          ['NaN', String(nans)],
          ['Infinite', infinities ? String(infinities) : undefined],
        ]}
      />
      {finite && <Histogram {...finite} />}
      <Values report={report} window={window} onMove={move} />
      <button onClick={save}>Save as .npy</button>
    </div>
  );
}
