import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Code } from '../shared/Code.js';
import { Facts, Segments } from '../shared/controls.js';
import { FileButton, useDrop } from '../shared/files.js';
import { formatMs, plural } from '../shared/format.js';
import { Status } from '../shared/Status.js';
import { BACKGROUNDS, type Background, drawCutout, drawLandmarks } from './drawing.js';
import { type Scene, feeding, isCameraOn, loading, scene, showCamera, showPhoto, threading, times } from './studio.js';
import './try.css';

const EXAMPLE = `import { load } from 'weftnn';
import { imageToTensor, maskToImageData } from 'weftnn/image';

const model = await load('selfie_segmentation.tflite');
const input = await imageToTensor(video, model.inputs[0], { scale: 1 / 255 });
const results = await model.run({ input_1: input });
const mask = maskToImageData(results.activation_10, { placement: input.placement });`;

const takePhoto = ([file]: File[]) => showPhoto(file);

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
  return faces.length > 0
    ? `${plural(faces.length, 'face')}, ${plural(landmarks, 'point')}`
    : 'No face near the camera';
}

function Speed() {
  const { threads, threadsReason } = threading.value ?? {};
  const ms = times.value;
  const show = (value: number | undefined) => (value === undefined ? '–' : formatMs(value));
  return (
    <section class="card speed" aria-label="Speed">
      <Facts
        kind="figures"
        items={[
          ['A frame', show(ms && ms.detection + ms.landmarks + ms.segmentation + ms.rest)],
          ['Threads', String(threads ?? '–')],
        ]}
      />
      <Facts
        kind="pairs"
        items={[
          ['Face detection', show(ms?.detection)],
          ['Face landmarks', show(ms?.landmarks)],
          ['Segmentation', show(ms?.segmentation)],
          ['Scaling and decoding', show(ms?.rest)],
        ]}
      />
      <p class="note">
        Measured just now on your CPU.
        {threadsReason && ` It has no more threads because ${threadsReason}.`}
      </p>
      <Status task={loading} />
      {!loading.progress.value && !loading.error.value && !isCameraOn.value && !feeding.error.value && (
        <Status task={feeding} />
      )}
      <p class="next">
        <a href="#inspect">See inside these models</a>
        <a href="#race">Race them against LiteRT.js</a>
      </p>
    </section>
  );
}

export function Try() {
  const [background, setBackground] = useState<Background>('none');
  useDrop(takePhoto);
  useEffect(() => {
    if (!scene.value || scene.value.isLive) showPhoto();
    return () => feeding.stop();
  }, []);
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
        <button class="primary" onClick={() => (isCameraOn.value ? showPhoto() : showCamera())}>
          {isCameraOn.value ? 'Stop the camera' : 'Use the camera'}
        </button>
      </div>
      {feeding.error.value && <Status task={feeding} />}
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
