import { useEffect } from 'preact/hooks';
import { FileButton, useDrop } from '../shared/files.js';
import { formatBytes, plural } from '../shared/format.js';
import { SAMPLE_MODELS } from '../shared/samples.js';
import { FailureOf, Status } from '../shared/Status.js';
import { type OpenModel, openFiles, openSample, openSampleIfEmpty, opening, takingInputs } from './open-model.js';

export function ModelPicker({ title }: { title: string }) {
  useEffect(openSampleIfEmpty, []);
  useDrop(openFiles);
  return (
    <>
      <div class="row">
        <hgroup>
          <h1>{title}</h1>
          <p>Drop an .onnx, .tflite, .armnn or .weft file, with any data and inputs.</p>
        </hgroup>
        <div class="row" role="group" aria-label="Model">
          {Object.values(SAMPLE_MODELS).map((sample) => (
            <button key={sample.url} onClick={() => openSample(sample)}>
              {sample.title}
            </button>
          ))}
          <FileButton primary multiple onFiles={openFiles}>
            Open a model
          </FileButton>
        </div>
      </div>
      <Status task={opening} />
      <FailureOf task={takingInputs} />
    </>
  );
}

export function ModelHeading({ model: { files, diagrams } }: { model: OpenModel }) {
  const { written, optimized } = diagrams.value;
  const bytes = [files.model, ...files.data].reduce((sum, { size }) => sum + size, 0);
  return (
    <hgroup>
      <h2>{files.model.name}</h2>
      <p>
        {formatBytes(bytes)} · {plural(written.blocks.size, 'layer')}, {optimized.blocks.size.toLocaleString('en')} once
        optimized
      </p>
    </hgroup>
  );
}
