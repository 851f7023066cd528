// A worker that helps with runs. It holds no core: only the shared memory, and its own copy of the table of kernels.
import { parentLink } from './engine/link.js';
import {
  type Briefing,
  CLAIMS,
  GREETING,
  IS_ASLEEP,
  type KernelUpdate,
  TAG,
  TAG_UNIT,
  UNFINISHED,
  WORK,
  rangeOf,
  viewBoard,
} from './engine/thread-board.js';

/** Long enough to last through the layers that run on one thread. Waking takes about a tenth of it. */
const SPIN_MS = 0.5;
const POLLS_PER_LOOK_AT_CLOCK = 200;

function serve({ memory, board: address, thread }: Briefing): (update: KernelUpdate) => void {
  const board = viewBoard(memory, address);
  const range = rangeOf(thread);
  const table = new WebAssembly.Table({ element: 'anyfunc', initial: 0 });

  const isCurrent = () => Atomics.load(board, rangeOf(0) + TAG) === board[range + TAG];
  const hasTasks = () => (Atomics.load(board, range + CLAIMS) & (TAG_UNIT - 1)) !== 0;

  function spinForTasks(): boolean {
    let deadline: number | undefined;
    do {
      for (let i = 0; i < POLLS_PER_LOOK_AT_CLOCK; i++) if (hasTasks()) return true;
      deadline ??= performance.now() + SPIN_MS;
    } while (performance.now() < deadline);
    return false;
  }

  function sleep(): void {
    Atomics.store(board, range + IS_ASLEEP, 1);
    if (!hasTasks() && isCurrent()) Atomics.wait(board, range + IS_ASLEEP, 1);
    Atomics.store(board, range + IS_ASLEEP, 0);
  }

  /** Returns once there is a message to catch up with. */
  function workWhileCurrent(): void {
    let work: ((range: number) => void) | undefined;
    const rangeAddress = address + range * board.BYTES_PER_ELEMENT;
    const tag = board[range + TAG] as number;
    for (;;) {
      const hasWork = spinForTasks();
      // The first range is busy during a run, so its tag is read only when this one's suggests a change.
      if (hasWork && (Atomics.load(board, range + CLAIMS) & -TAG_UNIT) === tag) {
        work ??= table.get(board[WORK] as number) as (range: number) => void;
        work(rangeAddress);
      } else if (!isCurrent()) {
        return;
      } else if (!hasWork) {
        sleep();
      }
    }
  }

  return ({ tag, released, added }) => {
    for (const slot of released) if (slot < table.length) table.set(slot, null);
    if (added) {
      const { exports } = new WebAssembly.Instance(added.module, { env: { memory, table } });
      table.grow(added.slots.reduce((length, slot) => Math.max(length, slot + 1), table.length) - table.length);
      for (const [i, slot] of added.slots.entries()) table.set(slot, exports[i]);
    }
    board[range + TAG] = tag;
    if (!isCurrent()) return;
    try {
      workWhileCurrent();
    } catch (error) {
      Atomics.store(board, UNFINISHED, -1);
      throw error;
    }
  };
}

const parent = parentLink();
let update: ((update: KernelUpdate) => void) | undefined;
parent.listen((message) => {
  if (message === GREETING) {
    parent.post(GREETING);
    return;
  }
  try {
    if (update) update(message as KernelUpdate);
    else update = serve(message as Briefing);
  } catch {
    // Its table may now lack a kernel, so it must never work again. The other threads take its share.
    update = () => undefined;
  }
});
