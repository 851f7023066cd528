import { type TensorInfo, dequantize } from 'weftnn';
import type { Layout } from 'weftnn/image';
import { storedValuesOf } from '../../shared/elements.js';
import { formatNumber } from '../../shared/format.js';
import { coordinatesOf, range } from '../../shared/numbers.js';
import { type FeatureMaps, drawFeatureMaps } from './feature-maps.js';
import { type Statistics, statisticsOf } from './statistics.js';
import type { Captured } from './watching.js';

/** The part of a tensor that the page has room for. */
export interface TensorWindow {
  /** Where the channels are, unless the shape tells. */
  usualLayout: Layout;
  layout?: Layout;
  firstMap: number;
  mapCount: number;
  /** By default, the values start near the first NaN. */
  firstValue?: number;
  valueCount: number;
}

export interface TensorReport extends Omit<Captured, 'tensor'> {
  info: TensorInfo;
  statistics: Statistics;
  maps: FeatureMaps | undefined;
  firstValue: number;
  /** `stored` is the integer of a quantized value. */
  values: { position: string; value: string; stored?: string }[];
}

/** Turns a tensor into a little data, so that the page never holds or walks a large one. */
export class TensorReader {
  readonly tensor: Captured['tensor'];
  readonly #rounds: Omit<Captured, 'tensor'>;
  readonly #values: ArrayLike<number | bigint>;
  readonly #statistics: Statistics;

  constructor({ tensor, ...rounds }: Captured) {
    this.tensor = tensor;
    this.#rounds = rounds;
    this.#values = tensor.quantization ? dequantize(tensor).data : storedValuesOf(tensor);
    this.#statistics = statisticsOf(this.#values);
  }

  read(window: TensorWindow): TensorReport {
    const { data, ...info } = this.tensor;
    const { valueCount } = window;
    const firstValue = window.firstValue ?? Math.floor((this.#statistics.firstNaN ?? 0) / valueCount) * valueCount;
    const values = range(Math.min(valueCount, data.length - firstValue)).map((offset) => {
      const index = firstValue + offset;
      const value = this.#values[index]!;
      return {
        position: `[${coordinatesOf(index, info.shape).join(', ')}]`,
        value: typeof value === 'bigint' ? String(value) : formatNumber(value, 7),
        stored: info.quantization && String(data[index]),
      };
    });
    const maps = drawFeatureMaps(this.#values, info.shape, window);
    return { ...this.#rounds, info, statistics: this.#statistics, maps, firstValue, values };
  }
}
