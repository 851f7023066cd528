import lines from 'face-mesh/lines.json';
import type { Box } from 'weftnn/image';
import type { Scene } from './studio.js';

export const BACKGROUNDS = { none: 'None', blur: 'Blur', colour: 'Colour' };
export type Background = keyof typeof BACKGROUNDS;

/** The canvas's longer side, so that lines are sharp and equally thick on a picture of any size. */
const CANVAS_SIZE = { photo: 1024, live: 720 };
/** How many faces wide a close-up is. */
const CLOSE_UP = 2.3;
/** Lines are thinner on a face that is narrower than this on the canvas, or they would hide it. */
const LARGE_FACE = 250;

/** Clears the canvas, and makes it show this part of the picture. */
function frame(canvas: HTMLCanvasElement, { isLive }: Scene, { x, y, width, height }: Box) {
  const scale = CANVAS_SIZE[isLive ? 'live' : 'photo'] / Math.max(width, height);
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  const context = canvas.getContext('2d')!;
  context.imageSmoothingQuality = isLive ? 'low' : 'high';
  context.setTransform(scale, 0, 0, scale, -x * scale, -y * scale);
  return { context, scale };
}

const wholeOf = ({ picture: { width, height } }: Scene): Box => ({ x: 0, y: 0, width, height });

/** Around a photo's one face, in the photo's proportions. A camera's view stays still. */
function closeUpOf(scene: Scene): Box {
  const whole = wholeOf(scene);
  const [face, ...others] = scene.faces;
  if (!face || others.length > 0 || scene.isLive) return whole;
  const share = Math.min((CLOSE_UP * face.width) / Math.min(whole.width, whole.height), 1);
  const [width, height] = [whole.width * share, whole.height * share];
  const within = (start: number, room: number) => Math.max(Math.min(start, room), 0);
  const x = within(face.x + (face.width - width) / 2, whole.width - width);
  return { x, y: within(face.y + (face.height - height) / 2, whole.height - height), width, height };
}

export function drawLandmarks(canvas: HTMLCanvasElement, scene: Scene): void {
  const { context, scale } = frame(canvas, scene, closeUpOf(scene));
  context.drawImage(scene.picture, 0, 0);
  context.lineCap = 'round';
  const layers = [
    { pairs: lines.mesh, colour: '#ffffff90', width: 1.4 },
    { pairs: lines.contours, colour: '#5eead4', width: 3.5 },
  ];
  for (const { landmarks, width: faceWidth } of scene.faces) {
    for (const { pairs, colour, width } of layers) {
      context.beginPath();
      for (const [from, to] of pairs) {
        context.moveTo(landmarks[from]!.x, landmarks[from]!.y);
        context.lineTo(landmarks[to]!.x, landmarks[to]!.y);
      }
      context.strokeStyle = colour;
      context.lineWidth = (width / scale) * Math.min(Math.sqrt((faceWidth * scale) / LARGE_FACE), 1);
      context.stroke();
    }
  }
}

export function drawCutout(canvas: HTMLCanvasElement, scene: Scene, background: Background): void {
  const { picture, mask } = scene;
  const { width, height } = picture;
  const { context } = frame(canvas, scene, wholeOf(scene));
  context.drawImage(mask, 0, 0, width, height);
  context.globalCompositeOperation = 'source-in';
  context.drawImage(picture, 0, 0);
  context.globalCompositeOperation = 'destination-over';
  if (background === 'colour') {
    const gradient = (context.fillStyle = context.createLinearGradient(0, 0, width, height));
    gradient.addColorStop(0, '#4f46e5');
    gradient.addColorStop(1, '#5eead4');
    context.fillRect(0, 0, width, height);
  } else if (background === 'blur') {
    // Shrinking and enlarging blurs in every browser, and `filter` doesn't.
    const small = new OffscreenCanvas(24, 24).getContext('2d')!;
    small.imageSmoothingQuality = context.imageSmoothingQuality = 'high';
    small.drawImage(picture, 0, 0, 24, 24);
    context.drawImage(small.canvas, 0, 0, width, height);
  }
}
