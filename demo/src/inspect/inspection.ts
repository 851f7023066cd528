import { computed, signal } from '@preact/signals';
import { type Block, MAIN_SCOPE, type View } from '../model/diagram.js';
import type { Plan } from '../model/input-plan.js';
import { type OpenModel, keptFor } from '../model/open-model.js';
import type { RunReport } from '../model/worker/examiner.js';
import { saveFile } from '../shared/download.js';
import { Task } from '../shared/task.js';
import type { Colouring } from './colouring.js';

/** What the visitor is looking at in one model. It lasts while they visit other parts. */
export class Inspection {
  static readonly of = keptFor((model) => new Inspection(model));

  readonly model: OpenModel;
  readonly selection = signal<{ view: View; block?: Block; slot: number }>({ view: 'written', slot: 0 });
  readonly colouring = signal<Colouring>('kind');
  readonly #lastRun = signal<{ plan: Plan; report: RunReport }>();
  readonly running = new Task();
  readonly saving = new Task();

  /** Undefined once the inputs have changed, so that no value stands under the name of an input that didn't make it. */
  readonly report = computed(() => {
    const { plan, report } = this.#lastRun.value ?? {};
    return plan === this.model.plan.value ? report : undefined;
  });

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
    const plan = this.model.plan.peek();
    this.#lastRun.value = undefined;
    this.running.start('Running', "Can't run the model on these inputs", async ({ signal }) => {
      const report = await this.model.worker.ask((examiner) => examiner.run(plan), signal);
      signal.throwIfAborted();
      this.#lastRun.value = { plan, report };
    });
  }

  /**
   * For as long as it is on show, it runs whenever an input gets another source or file. Numbers that are being typed
   * wait for Run. Returns what ends that, and any run with it, which would otherwise slow a race.
   */
  follow(): () => void {
    let known: Plan['inputs'] | undefined = this.report.peek() && this.model.plan.peek().inputs;
    const unsubscribe = this.model.plan.subscribe(({ inputs }) => {
      const isNew = inputs.some(({ source, file }, i) => source !== known?.[i]!.source || file !== known[i].file);
      const isComplete = inputs.every(({ source, file }) => source !== 'npy' || file);
      if ((isNew || !known) && isComplete) this.run();
      known = inputs;
    });
    return () => {
      unsubscribe();
      this.running.stop();
    };
  }

  save(): void {
    const name = `${this.model.files.model.name.replace(/\.\w+$/, '')}.weft`;
    this.saving.start('Saving', `Can't save ${name}`, async () =>
      saveFile(name, await this.model.worker.ask((examiner) => examiner.saveModel())),
    );
  }
}
