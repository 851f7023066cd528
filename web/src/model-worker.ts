// The worker behind `load(source, { worker: true })`. It holds its own copy of the runtime: if it imported index.js,
// which starts it, the cycle would hang Turbopack.
import type { CustomOperator } from './engine/custom-operator.js';
import { WeftError } from './base/errors.js';
import { parentLink } from './engine/link.js';
import { reportsTensors } from './model/debugging.js';
import { Model } from './model/model.js';
import {
  type LoadRequest,
  type ModelFacts,
  type Numbered,
  type Reply,
  type Request,
  type RunRequest,
  type SentHandle,
  buffersIn,
  isSentHandle,
  sendError,
  swapHandles,
} from './remote/protocol.js';
import { loadHere } from './loading/runtime.js';
import { receiveSource } from './remote/sources.js';
import { Downloads } from './sources/downloads.js';
import { readFailure } from './sources/open-file.js';
import type { Source } from './sources/source.js';
import { Handle } from './tensors/handle.js';

type Emit = (event: unknown) => void;

const parent = parentLink();
const unfinished = new Map<number, AbortController>();
const handles = new Map<number, Handle>();
let model: Model;
let isDebugged = false;
let facts: ModelFacts | undefined;
/** One call at a time, so that each debug event is known to belong to it. */
let queue = Promise.resolve();

async function importOperators(url: string): Promise<Record<string, CustomOperator>> {
  let module: { default?: Record<string, CustomOperator> };
  try {
    module = (await import(/* webpackIgnore: true */ /* @vite-ignore */ url)) as typeof module;
  } catch (cause) {
    throw readFailure('the module of custom operators', cause);
  }
  if (!module.default) throw new WeftError('invalid-argument', 'the module of custom operators has no default export');
  return module.default;
}

const receiveFiles = (files: LoadRequest['ownFiles']) =>
  Object.fromEntries(
    files.map(([name, sent]) => [name, sent instanceof WebAssembly.Module ? sent : receiveSource(sent)]),
  );

async function load({ source, externalData, ownFiles, operatorsUrl, options }: LoadRequest, emit: Emit) {
  model = await loadHere(receiveSource(source), {
    ...options,
    ...receiveFiles(ownFiles),
    externalData: receiveFiles(externalData) as Record<string, Source>,
    customOperators: operatorsUrl === undefined ? undefined : await importOperators(operatorsUrl),
    onProgress: emit,
    // Nothing need stop them, since a failure ends this worker.
    downloads: new Downloads(),
    // No page waits for this thread.
    pace: () => undefined,
  });
  isDebugged = reportsTensors(options.debug);
}

function tellNewFacts(): void {
  const { inputs, outputs, state, backends, backendsReason, isChoosing, threads, threadsReason } = model;
  if (facts && facts.backendsReason === backendsReason) return;
  const [graph, dot] = [Model.jsonOf(model), model.toDot()];
  facts = {
    inputs,
    outputs,
    state,
    backends,
    backendsReason,
    isChoosing,
    threads,
    threadsReason,
    graph,
    dot,
    isDebugged,
  };
  parent.post({ id: 0, facts } satisfies Numbered<Reply>);
}

async function run({ method, args, options, wantsDebugEvents }: RunRequest, emit: Emit, signal: AbortSignal) {
  model.registerDebugCallback(wantsDebugEvents ? emit : null);
  args[0] = swapHandles(args[0] as object, isSentHandle, ({ handle }: SentHandle) => handles.get(handle));
  const value = await (model[method] as (...args: unknown[]) => Promise<object>)(...args, { ...options, signal });
  return method === 'run' ? swapHandles(value, (result) => result instanceof Handle, sendHandle) : value;
}

function sendHandle(handle: Handle): SentHandle {
  handles.set(handle.id, handle);
  return { handle: handle.id, shape: handle.shape, type: handle.type };
}

function answer(request: Request, emit: Emit, signal: AbortSignal): unknown {
  if ('load' in request) return load(request.load, emit);
  if ('run' in request) return run(request.run, emit, signal);
  if ('read' in request) return handles.get(request.read)?.read();
  if ('resetState' in request) model.resetState();
  if ('free' in request) {
    handles.get(request.free)?.dispose();
    handles.delete(request.free);
  }
  return undefined;
}

parent.listen((message) => {
  const request = message as Numbered<Request>;
  const { id } = request;
  if ('abort' in request) {
    unfinished.get(id)?.abort();
    return;
  }
  const reply = (content: Reply, transfer?: ArrayBuffer[]) => {
    parent.post({ ...content, id }, transfer);
  };
  const emit: Emit = (event) => {
    reply({ event }, buffersIn(event));
  };
  const controller = new AbortController();
  unfinished.set(id, controller);
  queue = queue.then(async () => {
    try {
      const value = await answer(request, emit, controller.signal);
      tellNewFacts();
      reply({ value }, buffersIn(value));
    } catch (error) {
      // A run may have left the GPU before it failed.
      if (facts && (error as WeftError | undefined)?.code === 'gpu-failed') tellNewFacts();
      reply({ failure: sendError(error) });
    }
    unfinished.delete(id);
  });
});

// No call has this number: it only shows that the worker has started.
parent.post({ id: 0, value: undefined } satisfies Numbered<Reply>);
