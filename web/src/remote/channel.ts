import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { WeftError, messageOf } from '../base/errors.js';
import { type WorkerLink, startWorker } from '../engine/link.js';
import { type ModelFacts, type Numbered, type Reply, type Request, receiveError } from './protocol.js';
import type { HandleHome } from '../tensors/handle.js';
import type { Tensor } from '../tensors/tensor.js';

interface Call {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  onEvent: ((event: never) => void) | undefined;
}

interface CallOptions {
  transfer?: (ArrayBuffer | MessagePort)[];
  signal?: AbortSignal | undefined;
  /** For a call that leaves something behind. Only the worker can tell whether it was aborted before that. */
  waitsForWorker?: boolean;
  /** What it throws fails the call. */
  onEvent?: (event: never) => void;
}

/** Long enough for a slow network, since a load can't go on without this worker. */
const START_TIMEOUT_MS = 30_000;

const cannotStart = (problem: string) => new WeftError('unsupported', `can't start the model's worker: ${problem}`);

/** Calls to one model's worker. */
export class Channel implements HandleHome {
  readonly isRemote = true;
  /** The latest. */
  facts!: ModelFacts;
  readonly #worker: WorkerLink;
  readonly #calls = new Map<number, Call>();
  readonly #startTimer: ReturnType<typeof setTimeout>;
  #lastId = 0;
  #hasAnswered = false;
  #whyClosed: WeftError | undefined;

  constructor() {
    try {
      this.#worker = startWorker(
        './model-worker.js',
        () => new Worker(new URL('./model-worker.js', import.meta.url), { type: 'module' }),
      );
    } catch (error) {
      throw cannotStart(messageOf(error));
    }
    this.#startTimer = setTimeout(() => {
      this.close(cannotStart(`it did not answer within ${START_TIMEOUT_MS / 1000} seconds`));
    }, START_TIMEOUT_MS);
    this.#worker.onFailure((problem) => {
      this.close(
        this.#hasAnswered ? new WeftError('internal', `the model's worker failed: ${problem}`) : cannotStart(problem),
      );
    });
    this.#worker.listen((reply) => {
      this.#receive(reply as Numbered<Reply>);
    });
  }

  checkOpen(): void {
    if (this.#whyClosed) throw new WeftError(this.#whyClosed.code, this.#whyClosed.message);
  }

  async call<T>(request: Request, { transfer, signal, waitsForWorker, onEvent }: CallOptions = {}): Promise<T> {
    this.checkOpen();
    throwIfAborted(signal);
    const id = ++this.#lastId;
    try {
      this.#worker.post({ ...request, id }, transfer);
    } catch (cause) {
      throw new WeftError('invalid-argument', `an argument can't be sent to the worker: ${messageOf(cause)}`, {
        cause,
      });
    }
    this.#worker.hold(true);
    const abort = () => {
      if (!this.#whyClosed) this.#worker.post({ abort: true, id });
    };
    signal?.addEventListener('abort', abort);
    try {
      const reply = new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject, onEvent }));
      return (await (waitsForWorker ? reply : unlessAborted(reply, signal))) as T;
    } catch (error) {
      abort();
      throwIfAborted(signal);
      throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
      this.#calls.delete(id);
      this.#worker.hold(this.#calls.size > 0);
    }
  }

  /** For a request that has no answer. */
  tell(request: Request): void {
    if (!this.#whyClosed) this.#worker.post({ ...request, id: ++this.#lastId });
  }

  readTensor(id: number): Promise<Tensor> {
    return this.call({ read: id });
  }

  freeTensor(id: number): void {
    this.tell({ free: id });
  }

  /** Ends the worker, and fails every call with this error. */
  close(reason: WeftError): void {
    if (this.#whyClosed) return;
    this.#whyClosed = reason;
    clearTimeout(this.#startTimer);
    this.#worker.end();
    for (const call of this.#calls.values()) call.reject(reason);
    this.#calls.clear();
  }

  #receive(reply: Numbered<Reply>): void {
    this.#hasAnswered = true;
    clearTimeout(this.#startTimer);
    const call = this.#calls.get(reply.id);
    try {
      if ('event' in reply) call?.onEvent?.(reply.event as never);
      else if ('facts' in reply) this.facts = reply.facts;
      else if ('value' in reply) call?.resolve(reply.value);
      else call?.reject(receiveError(reply.failure));
    } catch (error) {
      this.#calls.delete(reply.id);
      call?.reject(error);
    }
  }
}
