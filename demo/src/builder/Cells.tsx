import type { Tensor } from 'weftnn';
import { formatNumber, formatShape } from '../shared/format.js';
import { columnsOf } from './design.js';

const MAX_CELLS = 400;

/** A small tensor's values, each tinted by its sign and size. */
export function Cells({ tensor: { shape, data } }: { tensor: Tensor }) {
  const values = [...(data as Float32Array).subarray(0, MAX_CELLS)];
  const largest = Math.max(...values.filter(Number.isFinite).map(Math.abs), Number.MIN_VALUE);
  return (
    <figure class="cells">
      <ol aria-label="Values" tabindex={0} style={{ '--columns': columnsOf(shape) }}>
        {values.map((value, i) => (
          <li
            key={i}
            class={Number.isFinite(value) ? (value < 0 ? 'negative' : 'positive') : 'odd'}
            style={{ '--strength': Math.min(Math.abs(value) / largest || 0, 1) }}
          >
            {formatNumber(value)}
          </li>
        ))}
      </ol>
      <figcaption class="note">
        {formatShape(shape)}
        {data.length > MAX_CELLS && `, the first ${MAX_CELLS}`}
      </figcaption>
    </figure>
  );
}
