import type { Layout } from 'weftnn/image';
import type { FeatureMaps } from '../model/worker/feature-maps.js';
import type { Statistics } from '../model/worker/statistics.js';
import type { TensorReport, TensorWindow } from '../model/worker/tensor-reader.js';
import { Segments } from '../shared/controls.js';
import { formatNumber } from '../shared/format.js';
import { Pager } from './Pager.js';

interface Paged {
  window: TensorWindow;
  onMove: (change: Partial<TensorWindow>) => void;
}

export function Maps({ maps: { layout, count, images }, window, onMove }: Paged & { maps: FeatureMaps }) {
  return (
    <>
      <div class="maps" style={{ '--columns': Math.min(images.length, 4) }}>
        {images.map((image, i) => (
          <canvas
            key={i}
            role="img"
            aria-label={`Feature map ${window.firstMap + i}`}
            width={image.width}
            height={image.height}
            ref={(canvas) => canvas?.getContext('2d')!.putImageData(image, 0, 0)}
          />
        ))}
      </div>
      {layout && (
        <div class="row apart">
          <Segments<Layout>
            label="Layout"
            options={{ nhwc: 'HWC', nchw: 'CHW' }}
            value={layout}
            onChange={(layout) => onMove({ layout, firstMap: 0 })}
          />
          <Pager
            noun="maps"
            first={window.firstMap}
            size={window.mapCount}
            count={count}
            onMove={(firstMap) => onMove({ firstMap })}
          />
        </div>
      )}
    </>
  );
}

export function Histogram({ min, max, histogram }: NonNullable<Statistics['finite']>) {
  // After a ReLU the zeros would flatten all other bars on a linear scale.
  const heights = histogram.map(Math.log1p);
  const top = Math.max(...heights);
  return (
    <figure class="histogram">
      <svg role="img" aria-label="Histogram" viewBox={`0 0 ${heights.length} ${top}`} preserveAspectRatio="none">
        {heights.map((height, bin) => (
          <rect key={bin} x={bin} y={top - height} width="0.85" height={height}>
            <title>
              {histogram[bin]} from {formatNumber(min + ((max - min) * bin) / heights.length)}
            </title>
          </rect>
        ))}
      </svg>
      <figcaption class="row apart note">
        <span>{formatNumber(min, 3)}</span> counts, on a log scale <span>{formatNumber(max, 3)}</span>
      </figcaption>
    </figure>
  );
}

export function Values({
  report: { values, firstValue, statistics, info },
  window,
  onMove,
}: Paged & { report: TensorReport }) {
  return (
    <>
      <table class="values" aria-label="Values">
        <thead>
          <tr>
            <th>Position</th>
            {info.quantization && <th>Stored</th>}
            <th>Value</th>
          </tr>
        </thead>
        <tbody>
          {values.map(({ position, stored, value }) => (
            <tr key={position} class={value === 'NaN' ? 'nan' : undefined}>
              <td>{position}</td>
              {stored && <td>{stored}</td>}
              <td>{value}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager
        noun="values"
        first={firstValue}
        size={window.valueCount}
        count={statistics.count}
        onMove={(firstValue) => onMove({ firstValue })}
      />
    </>
  );
}
