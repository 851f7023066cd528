// From the raw results of MediaPipe's detectors, for faces, palms and bodies, to boxes in the picture.
import type { Tensor } from '../index.js';
import { check, isSize, refuseOthers } from './checks.js';
import { type Box, type Placement, type Point, checkPlacement, mapToImage } from './placement.js';

/** In the picture's pixels. */
export interface Detection extends Box {
  /** From 0 to 1. */
  score: number;
  keypoints: Point[];
}

export interface DetectionOptions {
  /** For each anchor: its box's centre and size, then its keypoints. They are in the input's pixels, from the anchor. */
  boxes: Tensor;
  /** A logit for each anchor. */
  scores: Tensor;
  /** The model's grids, in order: a cell's size in the input's pixels, and how many anchors lie at its centre. */
  anchors: readonly { stride: number; perCell: number }[];
  /** The input's. */
  placement: Placement;
  /** 0.5 by default. */
  minScore?: number;
  /** A box is dropped if its intersection over union with a likelier one is above this. 0.3 by default. */
  maxOverlap?: number;
}

const BOX_VALUES = 4;

function overlap(a: Box, b: Box): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  const shared = Math.max(width, 0) * Math.max(height, 0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

function floatsOf(name: string, tensor: Tensor | undefined): Float32Array {
  check(tensor?.type === 'float32', `the option '${name}' must be a float32 result: dequantize a quantized one`);
  return tensor.data;
}

/** The likeliest first. */
export function decodeDetections(options: DetectionOptions): Detection[] {
  const {
    boxes,
    scores,
    anchors,
    placement,
    minScore = 0.5,
    maxOverlap = 0.3,
    ...others
  } = Object(options) as DetectionOptions;
  refuseOthers(others);
  checkPlacement(placement);
  const [offsets, logits] = [floatsOf('boxes', boxes), floatsOf('scores', scores)];
  const isShare = (value: number) => typeof value === 'number' && value >= 0 && value <= 1;
  check(isShare(minScore) && isShare(maxOverlap), "the options 'minScore' and 'maxOverlap' must be from 0 to 1");
  check(typeof anchors?.map === 'function', "the option 'anchors' must be an array");
  const grids = anchors.map(({ stride, perCell, ...rest }) => {
    refuseOthers(rest, 'anchors.');
    check(isSize(stride) && isSize(perCell), "each of 'anchors' must be { stride, perCell }, in whole numbers");
    const columns = Math.ceil(placement.tensor.width / stride);
    const rows = Math.ceil(placement.tensor.height / stride);
    return { columns, rows, perCell, count: columns * rows * perCell };
  });
  const total = grids.reduce((sum, { count }) => sum + count, 0);
  check(total === logits.length, `'anchors' makes ${total} anchors, but there are ${logits.length} scores`);
  const length = offsets.length / total;
  check(length >= BOX_VALUES && length % 2 === 0, `'boxes' must hold a box and pairs for each of ${total} anchors`);

  const leastLogit = Math.log(minScore / (1 - minScore));
  const candidates: Detection[] = [];
  let index = 0;
  for (const { columns, rows, perCell, count } of grids) {
    for (let i = 0; i < count; i++, index++) {
      if (!(logits[index]! >= leastLogit)) continue;
      const cell = Math.floor(i / perCell);
      const anchorX = (((cell % columns) + 0.5) * placement.tensor.width) / columns;
      const anchorY = ((Math.floor(cell / columns) + 0.5) * placement.tensor.height) / rows;
      const [x = 0, y = 0, width = 0, height = 0, ...pairs] = offsets.subarray(index * length, (index + 1) * length);
      const keypoints = [];
      for (let k = 0; k < pairs.length; k += 2) keypoints.push({ x: anchorX + pairs[k]!, y: anchorY + pairs[k + 1]! });
      const score = 1 / (1 + Math.exp(-logits[index]!));
      candidates.push({ x: anchorX + x - width / 2, y: anchorY + y - height / 2, width, height, score, keypoints });
    }
  }
  const kept: Detection[] = [];
  for (const candidate of candidates.sort((a, b) => b.score - a.score)) {
    if (!kept.some((other) => overlap(other, candidate) > maxOverlap)) kept.push(candidate);
  }
  return kept.map((each) => ({ ...mapToImage(each, placement), keypoints: mapToImage(each.keypoints, placement) }));
}
