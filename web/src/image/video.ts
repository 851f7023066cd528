// Shrinks a video's frame while it is still YUV. A canvas would first convert all its pixels, which without a GPU
// takes several times as long as the rest of the work.
import { type Picture, type Placement, isTurned } from './placement.js';

/** The weights of red and blue in luma. */
const MATRICES: Partial<Record<string, [number, number]>> = {
  bt709: [0.2126, 0.0722],
  smpte170m: [0.299, 0.114],
  bt470bg: [0.299, 0.114],
};

/** Where each pixel is sampled, in fractions of it: four rows and four columns, each used once. */
const COLUMNS = [3 / 8, 7 / 8, 1 / 8, 5 / 8];
const ROWS = [1 / 8, 3 / 8, 5 / 8, 7 / 8];

/** A frame of its own, if the picture is a video that is worth shrinking here. */
export function frameOf(picture: Picture, { image, from, to }: Placement): VideoFrame | undefined {
  const isVideo = ('videoWidth' in picture || 'displayWidth' in picture) && typeof VideoFrame !== 'undefined';
  const isInside =
    from.x >= 0 && from.y >= 0 && from.x + from.width <= image.width && from.y + from.height <= image.height;
  return isVideo && isInside && !isTurned(from) && from.width >= 2 * to.width && from.height >= 2 * to.height
    ? new VideoFrame(picture)
    : undefined;
}

/**
 * Whether it is 8-bit YUV in about sRGB's colors, the right way up: what cameras and most files give.
 * Where a browser doesn't tell the rotation, only its canvas knows it.
 */
export function isOrdinary(frame: VideoFrame & { rotation?: number; flip?: boolean }): boolean {
  const { matrix, primaries, transfer } = frame.colorSpace;
  const isStandard = [matrix, primaries, transfer === 'iec61966-2-1' ? matrix : transfer].every(
    (name) => MATRICES[name!],
  );
  return (frame.format === 'I420' || frame.format === 'NV12') && isStandard && frame.rotation === 0 && !frame.flip;
}

/** The positions of four samples for each of `count` pixels. */
function samplesAlong(start: number, length: number, count: number, fractions: number[]): Int32Array {
  const positions = new Int32Array(4 * count);
  for (let i = 0; i < positions.length; i++) positions[i] = start + (((i >> 2) + fractions[i & 3]!) * length) / count;
  return positions;
}

/** What turns sums of four lumas and of two chromas into colors, with 16 bits of fraction. */
function weightsFor({ matrix, fullRange }: VideoColorSpace) {
  const [red, blue] = MATRICES[matrix!]!;
  const green = 1 - red - blue;
  const chroma = (factor: number) => Math.round(2 ** 16 * factor * (fullRange ? 1 : 255 / 224));
  const luma = Math.round(2 ** 14 * (fullRange ? 1 : 255 / 219));
  return {
    luma,
    offset: 2 ** 15 - (fullRange ? 0 : 4 * 16 * luma),
    vToRed: chroma(1 - red),
    uToGreen: chroma(((1 - blue) * blue) / green),
    vToGreen: chroma(((1 - red) * red) / green),
    uToBlue: chroma(1 - blue),
  };
}

interface Sampling extends ReturnType<typeof weightsFor> {
  planes: Uint8Array;
  columns: Int32Array;
  chromaColumns: Int32Array;
  /** Where each sample's row starts in `planes`. */
  yRows: Int32Array;
  uRows: Int32Array;
  vRows: Int32Array;
}

const toByte = (value: number) => Math.min(Math.max(value >> 16, 0), 255);

/** Chroma has half the resolution, so the first and last samples are enough for it. */
function sampleRow(pixels: Int32Array, row: number, sampling: Sampling): void {
  const { planes, columns, chromaColumns, yRows, uRows, vRows } = sampling;
  const { luma, offset, vToRed, uToGreen, vToGreen, uToBlue } = sampling;
  const at = 4 * row;
  const [y0, y1, y2, y3] = [yRows[at]!, yRows[at + 1]!, yRows[at + 2]!, yRows[at + 3]!];
  const [u0, u3, v0, v3] = [uRows[at]!, uRows[at + 3]!, vRows[at]!, vRows[at + 3]!];
  for (let i = 0, pixel = row * (columns.length >> 2); i < columns.length; i += 4, pixel++) {
    const upper = planes[y0 + columns[i]!]! + planes[y1 + columns[i + 1]!]!;
    const lower = planes[y2 + columns[i + 2]!]! + planes[y3 + columns[i + 3]!]!;
    const y = Math.imul(upper + lower, luma) + offset;
    const first = chromaColumns[i]!;
    const last = chromaColumns[i + 3]!;
    const u = planes[u0 + first]! + planes[u3 + last]! - 256;
    const v = planes[v0 + first]! + planes[v3 + last]! - 256;
    const red = toByte(y + Math.imul(v, vToRed));
    const green = toByte(y - Math.imul(u, uToGreen) - Math.imul(v, vToGreen));
    pixels[pixel] = red | (green << 8) | (toByte(y + Math.imul(u, uToBlue)) << 16) | (255 << 24);
  }
}

/** The last frame's memory, unless a call is using it. */
let spare: Uint8Array | undefined;

/** The box `from` of an ordinary frame, at the size of `to`. */
export async function shrink(frame: VideoFrame, { image, from, to }: Placement): Promise<ImageData> {
  const size = frame.allocationSize();
  const planes = spare?.length === size ? spare : new Uint8Array(size);
  spare = undefined;
  const [y, u, v] = (await frame.copyTo(planes)) as [PlaneLayout, PlaneLayout, PlaneLayout?];

  // A frame's pixels need not be square.
  const [zoomX, zoomY] = [frame.visibleRect!.width / image.width, frame.visibleRect!.height / image.height];
  const columns = samplesAlong(from.x * zoomX, from.width * zoomX, to.width, COLUMNS);
  const rows = samplesAlong(from.y * zoomY, from.height * zoomY, to.height, ROWS);
  // NV12 has one plane for U and V, in pairs.
  const chromaColumns = columns.map((column) => (v ? column >> 1 : column & ~1));
  const [yRows, uRows, vRows] = [y, u, v ?? { ...u, offset: u.offset + 1 }].map(({ offset, stride }, plane) =>
    rows.map((row) => offset + (plane ? row >> 1 : row) * stride),
  ) as [Int32Array, Int32Array, Int32Array];
  const sampling = { planes, columns, chromaColumns, yRows, uRows, vRows, ...weightsFor(frame.colorSpace) };
  const result = new ImageData(to.width, to.height);
  const pixels = new Int32Array(result.data.buffer);
  for (let row = 0; row < to.height; row++) sampleRow(pixels, row, sampling);
  spare = planes;
  return result;
}
