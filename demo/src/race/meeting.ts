import { computed, signal } from '@preact/signals';
import type { Plan } from '../model/input-plan.js';
import { type OpenModel, isOnnx, keptFor } from '../model/open-model.js';
import { device } from '../shared/DeviceSwitch.js';
import { Task } from '../shared/task.js';
import type { EngineName } from './contestant.js';
import { type RaceResult, race } from './referee.js';

/** One model's settings for a race, and its last result. They last while the visitor is in other parts. */
export class Meeting {
  static readonly of = keptFor((model) => new Meeting(model));

  readonly model: OpenModel;
  readonly peer = signal<EngineName>('LiteRT.js');
  readonly threads = signal(1);
  readonly racing = new Task();
  readonly #last = signal<{ plan: Plan; result: RaceResult }>();

  /** Undefined once the inputs have changed. */
  readonly result = computed(() => {
    const { plan, result } = this.#last.value ?? {};
    return plan === this.model.plan.value ? result : undefined;
  });

  private constructor(model: OpenModel) {
    this.model = model;
    if (isOnnx(model)) this.peer.value = 'onnxruntime-web';
  }

  start(): void {
    this.#last.value = undefined;
    this.racing.start('Getting ready', "Can't race", async (attempt) => {
      const plan = this.model.plan.value;
      const settings = { threads: this.threads.value, device: device.value };
      const result = await race(this.model, this.peer.value, settings, attempt);
      this.#last.value = { plan, result };
    });
  }
}
