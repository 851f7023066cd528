// What ai-edge-litert 2.4.1 finds in the demo's sample photo, scaled by Pillow. Allow for another filter and crop.
export const OUTLINE = { left: 180, top: 72, right: 270, bottom: 175 };
export const PERSON_SHARE = 0.545;

/** Chromium's flags for a camera that shows a JPEG, which is read when the camera is opened. */
export const cameraFlags = (file) => [
  '--use-fake-device-for-media-stream',
  `--use-file-for-fake-video-capture=${file}`,
];

/** In a page: the share of a canvas that is opaque. */
export function measureOpacity(canvas) {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  let sum = 0;
  for (let i = 3; i < data.length; i += 4) sum += data[i];
  return sum / 255 / (data.length / 4);
}
