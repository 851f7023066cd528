import { computed, signal } from '@preact/signals';
import { type Block, MAIN_SCOPE, type View } from '../model/diagram.js';
import type { OpenModel } from '../model/open-model.js';
import type { RunReport } from '../model/worker/examiner.js';
import { saveFile } from '../shared/download.js';
import { Task } from '../shared/task.js';
import type { Colouring } from './colouring.js';

/** What the visitor is looking at in one model. It lasts while they visit other parts. */
export class Inspection {
  static readonly #all = new WeakMap<OpenModel, Inspection>();

  readonly model: OpenModel;
  readonly selection = signal<{ view: View; block?: Block; slot: number }>({ view: 'written', slot: 0 });
  readonly colouring = signal<Colouring>('kind');
  readonly report = signal<RunReport>();
  readonly running = new Task();
  readonly saving = new Task();

  readonly view = computed(() => this.selection.value.view);
  readonly diagram = computed(() => this.model.diagrams[this.view.value]);
  readonly scope = computed(() => this.selection.value.block?.scope ?? MAIN_SCOPE);

  /** Milliseconds, by the id of each block on view that has any. */
  readonly times = computed(() => {
    const times = new Map<number, number>();
    for (const { layerGuid, durationMs } of this.report.value?.profile ?? []) {
      const id = this.blockOfWorkload(layerGuid)?.id;
      if (id !== undefined) times.set(id, (times.get(id) ?? 0) + durationMs);
    }
    return times;
  });

  private constructor(model: OpenModel) {
    this.model = model;
    const blocks = [...model.diagrams.written.blocks.values()].filter(({ scope }) => scope === MAIN_SCOPE);
    this.select(blocks.slice(0, 5).find(({ family }) => family === 'product') ?? blocks[0]);
    this.run();
  }

  static of(model: OpenModel): Inspection {
    if (!this.#all.has(model)) this.#all.set(model, new Inspection(model));
    return this.#all.get(model)!;
  }

  select(block: Block | undefined, view = this.view.peek(), slot = 0): void {
    this.selection.value = { view, block, slot };
  }

  /** Stays on the same layer, where the other view has it. */
  switchTo(view: View): void {
    const { block } = this.selection.value;
    const { blocks } = this.model.diagrams[view];
    const counterparts = (block?.counterparts ?? []).map((id) => blocks.get(id)!);
    const main = counterparts.find(({ id, family }) => id === block?.home || family === block?.family);
    this.select(main ?? counterparts[0] ?? blocks.values().next().value, view);
  }

  enter(scope: string): void {
    this.select([...this.diagram.value.blocks.values()].find((block) => block.scope === scope));
  }

  /** The block on view that stands for it. */
  blockOfWorkload(id: number): Block | undefined {
    const { written, optimized } = this.model.diagrams;
    const workload = optimized.blocks.get(id);
    return this.view.value === 'optimized' ? workload : written.blocks.get(workload?.home ?? -1);
  }

  jumpToNaN(): void {
    const { guid, slot } = this.report.value!.firstNaN!;
    this.select(this.model.diagrams.written.blocks.get(guid), 'written', slot);
  }

  run(): void {
    this.running.start('Running', "Can't run the model on these inputs", async ({ signal }) => {
      const report = await this.model.examiner.run(this.model.plan.peek());
      signal.throwIfAborted();
      this.report.value = report;
    });
  }

  save(): void {
    const name = `${this.model.files.model.name.replace(/\.\w+$/, '')}.weft`;
    this.saving.start('Saving', `Can't save ${name}`, async () =>
      saveFile(name, await this.model.examiner.saveModel()),
    );
  }
}
