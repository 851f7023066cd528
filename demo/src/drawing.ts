import type { Face } from './blazeface.js';

/** The canvas's longer side, so that the marks are sharp and equally thick on a photo of any size. */
const CANVAS_SIZE = 1024;
const MARK_COLOUR = '#5eead4';

export function drawFaces(canvas: HTMLCanvasElement, photo: ImageBitmap, faces: readonly Face[]): void {
  const scale = CANVAS_SIZE / Math.max(photo.width, photo.height);
  canvas.width = Math.ceil(photo.width * scale);
  canvas.height = Math.ceil(photo.height * scale);
  const context = canvas.getContext('2d')!;
  context.imageSmoothingQuality = 'high';
  context.drawImage(photo, 0, 0, canvas.width, canvas.height);

  context.strokeStyle = context.fillStyle = MARK_COLOUR;
  context.lineWidth = 5;
  context.shadowColor = 'black';
  context.shadowBlur = 6;
  for (const face of faces) {
    context.beginPath();
    context.roundRect(face.x * scale, face.y * scale, face.width * scale, face.height * scale, 16);
    context.stroke();
    for (const { x, y } of face.keypoints) {
      context.beginPath();
      context.arc(x * scale, y * scale, 5, 0, 2 * Math.PI);
      context.fill();
    }
  }
}
