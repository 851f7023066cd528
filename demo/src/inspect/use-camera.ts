// Pan and zoom, by pointer through d3-zoom and on request.
import { select } from 'd3-selection';
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { BLOCK, type Layout, type Placed } from './layout.js';

/** Below this scale text can't be read, and only the blocks' colours are drawn. */
export const LEGIBLE_SCALE = 0.4;
const MARGIN = 24;

export function useCamera(layout: Layout) {
  const ref = useRef<SVGSVGElement>(null);
  const [transform, setTransform] = useState(zoomIdentity);
  const [size, setSize] = useState({ width: 0, height: 0 });

  const { attach, ...moves } = useMemo(() => {
    const svg = () => select(ref.current!);
    const behaviour = zoom<SVGSVGElement, unknown>()
      .scaleExtent([0.001, 2])
      // A graph is tall, so the wheel scrolls it. A pinch comes as a wheel event with the control key.
      .filter((event: MouseEvent) => (event.type === 'wheel' ? event.ctrlKey || event.metaKey : !event.button))
      .on('zoom', (event: D3ZoomEvent<SVGSVGElement, unknown>) => setTransform(event.transform));
    const place = (x: number, y: number, scale: number) =>
      behaviour.transform(svg(), zoomIdentity.translate(x, y).scale(scale));

    function scroll(event: WheelEvent) {
      const { k, y } = zoomTransform(ref.current!);
      const isAtEnd = event.deltaY < 0 ? y >= MARGIN : y + layout.height * k <= ref.current!.clientHeight - MARGIN;
      // Past its ends, the wheel is the page's.
      if (event.defaultPrevented || (isAtEnd && Math.abs(event.deltaY) > Math.abs(event.deltaX))) return;
      event.preventDefault();
      behaviour.translateBy(svg(), -event.deltaX / k, -event.deltaY / k);
    }

    return {
      attach: () => svg().call(behaviour).on('wheel.scroll', scroll, { passive: false }),
      zoomBy: (factor: number) => behaviour.scaleBy(svg(), factor),
      fit: () => {
        const { clientWidth: width, clientHeight: height } = ref.current!;
        const scale = Math.min((width - MARGIN) / layout.width, (height - MARGIN) / layout.height, 1);
        place((width - layout.width * scale) / 2, (height - layout.height * scale) / 2, scale);
      },
      /** Unless `always`, a block that can be read where it is stays there. */
      reveal: ({ x, y }: Placed, always = false) => {
        const { clientWidth: width, clientHeight: height } = ref.current!;
        const now = zoomTransform(ref.current!);
        const [[left, top], [right, bottom]] = [now.apply([x, y]), now.apply([x + BLOCK.width, y + BLOCK.height])];
        const isLegible = now.k >= LEGIBLE_SCALE;
        if (!always && isLegible && left >= 0 && top >= 0 && right <= width && bottom <= height) return;
        const scale = isLegible ? now.k : 1;
        const centre = layout.width * scale <= width ? layout.width / 2 : x + BLOCK.width / 2;
        const middle = height / 2 - (y + BLOCK.height / 2) * scale;
        // No room is spent beyond the graph's two ends.
        place(
          width / 2 - centre * scale,
          Math.min(Math.max(middle, height - MARGIN - layout.height * scale), MARGIN),
          scale,
        );
      },
    };
  }, [layout]);

  useLayoutEffect(() => {
    attach();
    const observer = new ResizeObserver(([entry]) => setSize(entry!.contentRect));
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, [attach]);

  const [[left, top], [right, bottom]] = [transform.invert([0, 0]), transform.invert([size.width, size.height])];
  return { ref, transform, width: size.width, visible: { left, top, right, bottom }, ...moves };
}
