import type { Graph, GraphLayer } from 'weftnn';
import { familyOf } from './layer-labels.js';

/** The layers of one graph, without its subgraphs'. No walk here recurses, since a graph may be thousands deep. */
export class LayerIndex {
  /** All but the weights: the constants, and what is computed from them alone. */
  readonly active: GraphLayer[];
  readonly #layers: Map<number, GraphLayer>;
  readonly #weights = new Set<GraphLayer>();

  constructor({ layers }: Graph) {
    this.#layers = new Map(layers.map((layer) => [layer.guid, layer]));
    // One pass is enough for a file, whose layers come in order. An edited network may take more.
    for (let known = -1; known < this.#weights.size;) {
      known = this.#weights.size;
      for (const layer of layers) {
        const isPure = !['port', 'control'].includes(familyOf(layer));
        if (isPure && this.sourcesOf(layer).length === 0) this.#weights.add(layer);
      }
    }
    this.active = layers.filter((layer) => !this.#weights.has(layer));
  }

  /** The active layers that it reads. */
  sourcesOf({ inputs }: GraphLayer): GraphLayer[] {
    return inputs
      .flatMap((input) => (input ? this.#layers.get(input.guid)! : []))
      .filter((layer) => !this.#weights.has(layer));
  }

  /** What each input reads, where it is connected. */
  inputsOf({ inputs }: GraphLayer) {
    return inputs.flatMap((input, index) => {
      const layer = input && this.#layers.get(input.guid)!;
      return layer ? { index, layer, slot: input.slot, isWeight: this.#weights.has(layer) } : [];
    });
  }
}
