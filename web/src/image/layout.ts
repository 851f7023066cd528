// Which of a tensor's axes are an image's rows, columns and channels.
import type { Dimension } from '../index.js';
import { isOpen } from '../tensors/tensor.js';
import { check, checkChoice } from './checks.js';

export type Layout = 'nhwc' | 'nchw';

/** The positions in a shape of three or four axes. `isChannels` tells which sizes suggest the channel axis. */
export function findAxes(
  shape: readonly Dimension[],
  given: Layout | undefined,
  isChannels: (axis: number) => boolean,
) {
  const first = shape.length - 3;
  const batch = first === 1 ? shape[0] : 1;
  const isOneImage = (first === 0 || first === 1) && (batch === 1 || isOpen(batch));
  check(isOneImage, `[${shape.join(', ')}] is not the shape of one image`);
  const isLast = isChannels(first + 2);
  check(
    given ?? isLast !== isChannels(first),
    `[${shape.join(', ')}] doesn't tell the layout: give the option 'layout'`,
  );
  const layout = given ?? (isLast ? 'nhwc' : 'nchw');
  checkChoice('layout', layout, ['nhwc', 'nchw']);
  return layout === 'nhwc'
    ? { rows: first, columns: first + 1, channels: first + 2 }
    : { channels: first, rows: first + 1, columns: first + 2 };
}

/** How far apart a tensor holds neighbouring pixels, and a pixel's channels. */
export function stepsOf(shape: readonly number[], axes: ReturnType<typeof findAxes>) {
  const [height, width, channels] = [shape[axes.rows], shape[axes.columns], shape[axes.channels]] as [
    number,
    number,
    number,
  ];
  const isLast = axes.channels > axes.rows;
  return { width, height, channels, pixelStep: isLast ? channels : 1, channelStep: isLast ? 1 : width * height };
}

export type Steps = ReturnType<typeof stepsOf>;
