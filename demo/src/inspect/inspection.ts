import { batch, computed, effect, signal, untracked } from '@preact/signals';
import { type Block, MAIN_SCOPE, type View } from '../model/diagram.js';
import type { Plan } from '../model/input-plan.js';
import { type OpenModel, keptFor } from '../model/open-model.js';
import type { Diagrams, RunReport } from '../model/worker/examiner.js';
import type { Device } from '../shared/device.js';
import { device } from '../shared/DeviceSwitch.js';
import { saveFile } from '../shared/download.js';
import { Task } from '../shared/task.js';
import type { Colouring } from './colouring.js';

/** What the visitor is looking at in one model. It lasts while they visit other parts. */
export class Inspection {
  static readonly of = keptFor((model) => new Inspection(model));

  readonly model: OpenModel;
  readonly selection = signal<{ view: View; block?: Block; slot: number }>({ view: 'written', slot: 0 });
  readonly colouring = signal<Colouring>('kind');
  readonly #lastRun = signal<{ plan: Plan; asked: Device; report: RunReport }>();
  readonly running = new Task();
  readonly saving = new Task();

  /** Undefined once the inputs or the device have changed, so that no value stands beside what didn't make it. */
  readonly report = computed(() => {
    const { plan, asked, report } = this.#lastRun.value ?? {};
    return plan === this.model.plan.value && asked === device.value ? report : undefined;
  });

  readonly view = computed(() => this.selection.value.view);
  readonly diagram = computed(() => this.model.diagrams.value[this.view.value]);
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
    const blocks = [...model.diagrams.value.written.blocks.values()].filter(({ scope }) => scope === MAIN_SCOPE);
    this.select(blocks.slice(0, 5).find(({ family }) => family === 'product') ?? blocks[0]);
  }

  select(block: Block | undefined, view = this.view.peek(), slot = 0): void {
    this.selection.value = { view, block, slot };
  }

  /** Stays on the same layer, where the other view has it. */
  switchTo(view: View): void {
    const { block } = this.selection.value;
    const { blocks } = this.model.diagrams.value[view];
    const counterparts = (block?.counterparts ?? []).map((id) => blocks.get(id)!);
    const main = counterparts.find(({ id, family }) => id === block?.home || family === block?.family);
    this.select(main ?? counterparts[0] ?? blocks.values().next().value, view);
  }

  enter(scope: string): void {
    this.select([...this.diagram.value.blocks.values()].find((block) => block.scope === scope));
  }

  /** The block on view that stands for it. */
  blockOfWorkload(id: number): Block | undefined {
    const { written, optimized } = this.model.diagrams.value;
    const workload = optimized.blocks.get(id);
    return this.view.value === 'optimized' ? workload : written.blocks.get(workload?.home ?? -1);
  }

  jumpToNaN(): void {
    const { guid, slot } = this.report.value!.firstNaN!;
    this.select(this.model.diagrams.value.written.blocks.get(guid), 'written', slot);
  }

  run(): void {
    const { worker, diagrams } = this.model;
    const [plan, asked] = [this.model.plan.value, device.value];
    this.#lastRun.value = undefined;
    this.running.start('Running', "Can't run the model on these inputs", async ({ signal }) => {
      const report = await worker.ask((examiner) => examiner.run(plan, asked), signal);
      const isKnown = report.version === diagrams.value.version;
      const redrawn = isKnown ? undefined : await worker.ask((examiner) => examiner.diagrams());
      signal.throwIfAborted();
      batch(() => {
        if (redrawn) this.#adopt(redrawn);
        this.#lastRun.value = { plan, asked, report };
      });
    });
  }

  /** The file's operators are the same on any device, so the selection goes by way of them. */
  #adopt(diagrams: Diagrams): void {
    const { view, block, slot } = this.selection.value;
    const id = view === 'written' ? block?.id : block?.home;
    this.model.diagrams.value = diagrams;
    this.select(diagrams.written.blocks.get(id ?? -1), 'written', slot);
    if (view === 'optimized') this.switchTo(view);
  }

  /**
   * For as long as it is on show, it runs whenever the device, or an input's source or file, changes. Numbers that are
   * being typed wait for Run. Returns what ends that, and any run with it, which would otherwise slow a race.
   */
  follow(): () => void {
    const triggersNow = () => [
      device.value,
      ...this.model.plan.value.inputs.flatMap(({ source, file }) => [source, file]),
    ];
    let known = this.report.value && triggersNow();
    const stopFollowing = effect(() => {
      const triggers = triggersNow();
      const isComplete = this.model.plan.value.inputs.every(({ source, file }) => source !== 'npy' || file);
      if (isComplete && triggers.some((trigger, i) => trigger !== known?.[i])) untracked(() => this.run());
      known = triggers;
    });
    return () => {
      stopFollowing();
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
