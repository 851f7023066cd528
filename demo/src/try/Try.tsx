import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Code } from '../shared/Code.js';
import { Segments } from '../shared/controls.js';
import { FileButton, useDrop } from '../shared/files.js';
import { plural } from '../shared/format.js';
import { FailureOf } from '../shared/Status.js';
import { BACKGROUNDS, type Background, drawCutout, drawLandmarks } from './drawing.js';
import {
  fetchingSample,
  filming,
  openSources,
  readingPhoto,
  showPhoto,
  startCamera,
  stopCamera,
  wantsCamera,
} from './sources.js';
import { Speed } from './Speed.js';
import { type Scene, feeding, loading, openStudio, scene } from './studio.js';
import './try.css';

const EXAMPLE = `import { load } from 'weftnn';
import { drawMask, imageToTensor } from 'weftnn/image';

const model = await load('selfie_segmentation.tflite');
const input = await imageToTensor(video, model.inputs[0], { scale: 1 / 255 });
const results = await model.run({ input_1: input });

drawMask(context, results.activation_10, { placement: input.placement });
context.globalCompositeOperation = 'source-in';
context.drawImage(video, 0, 0);`;

const takePhoto = ([file]: [File, ...File[]]) => showPhoto(file);

function Picture({ label, draw }: { label: string; draw: (canvas: HTMLCanvasElement, scene: Scene) => void }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const shown = scene.value;
  useLayoutEffect(() => shown && draw(canvas.current!, shown), [shown, draw]);
  return (
    <canvas
      ref={canvas}
      class={shown?.isLive ? 'mirrored' : undefined}
      role="img"
      aria-label={label}
      width={1}
      height={1}
    />
  );
}

function describeFaces({ faces }: Scene): string {
  const landmarks = faces.reduce((sum, face) => sum + face.landmarks.length, 0);
  return faces.length > 0 ? `${plural(faces.length, 'face')}, ${plural(landmarks, 'point')}` : 'No face found';
}

export function Try() {
  const [background, setBackground] = useState<Background>('none');
  useDrop(takePhoto);
  useEffect(openSources, []);
  useEffect(openStudio, []);
  return (
    <>
      <div class="row hero">
        <hgroup>
          <h1>Fast neural networks, with every tensor on view</h1>
          <p>
            weftnn runs TFLite, ONNX and Arm NN models in the browser, on SIMD kernels that it writes for each model.
          </p>
        </hgroup>
        <FileButton accept="image/*" onFiles={takePhoto}>
          Choose a photo
        </FileButton>
        <button class="primary" onClick={wantsCamera.value ? stopCamera : startCamera}>
          {wantsCamera.value ? 'Stop the camera' : 'Use the camera'}
        </button>
      </div>
      {[loading, fetchingSample, readingPhoto, filming, feeding].map((task) => (
        <FailureOf task={task} />
      ))}
      <div class="studio">
        <section class="card view">
          <div class="row">
            <h2>Face landmarks</h2>
            <p class="muted" role="status">
              {scene.value && describeFaces(scene.value)}
            </p>
          </div>
          <Picture label="The picture, with a mesh on each face" draw={drawLandmarks} />
        </section>
        <section class="card view">
          <div class="row">
            <h2>Background</h2>
            <Segments<Background>
              label="Background"
              options={BACKGROUNDS}
              value={background}
              onChange={setBackground}
            />
          </div>
          <Picture
            label="The people in the picture, without its background"
            draw={(canvas, scene) => drawCutout(canvas, scene, background)}
          />
        </section>
        <Speed />
      </div>
      <Code title="Remove a background in your own page" text={EXAMPLE} />
    </>
  );
}
