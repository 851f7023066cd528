import { openSample } from '../model/open-model.js';
import { Facts } from '../shared/controls.js';
import { describeChoice } from '../shared/device.js';
import { DeviceSwitch } from '../shared/DeviceSwitch.js';
import { formatMs } from '../shared/format.js';
import { SAMPLE_MODELS } from '../shared/samples.js';
import { Status } from '../shared/Status.js';
import { camera, fetchingSample, filming, readingPhoto } from './sources.js';
import { choices, feeding, loading, models, times } from './studio.js';

const show = (ms: number | undefined) => (ms === undefined ? '–' : formatMs(ms));
const openDetector = () => openSample(SAMPLE_MODELS.detection);

/** Models that chose alike share a sentence. */
function describeChoices(): string[] {
  const groups = [...Map.groupBy(choices.value, ([, choice]) => describeChoice(choice))];
  if (groups.length === 1) return [`Measured just now ${groups[0]![0]}.`];
  return groups.map(([where, members]) => `For ${members.map(([name]) => name).join(', ')}: ${where}.`);
}

export function Speed() {
  const { threads, threadsReason } = models.value ?? {};
  const ms = times.value;
  // Filming and feeding go on for as long as the camera does.
  const awaited = camera.value ? [loading] : [loading, filming, readingPhoto, fetchingSample, feeding];
  const busy = awaited.find(({ progress }) => progress.value);
  return (
    <section class="card speed" aria-label="Speed">
      <DeviceSwitch />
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
      {describeChoices().map((text) => (
        <p key={text} class="note">
          {text}
        </p>
      ))}
      {threadsReason && <p class="note">It has no more threads because {threadsReason}.</p>}
      {busy && <Status task={busy} />}
      <p class="next">
        <a href="#inspect" onClick={openDetector}>
          See inside the face detector
        </a>
        <a href="#race" onClick={openDetector}>
          Race it against LiteRT.js
        </a>
      </p>
    </section>
  );
}
