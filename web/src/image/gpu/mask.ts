// drawMask, with a shader in place of its loops. It paints a canvas of the mask's size, which is then drawn as any other.
import { inWords } from '../../gpu/usage.js';
import type { DataType, GpuDevice, GpuTensor } from '../../index.js';
import type { Context } from '../canvas.js';
import { check } from '../checks.js';
import { type MaskOptions, planMask } from '../mask-plan.js';
import { checkContext, drawPainted } from '../mask.js';
import { PAINTING_SHADER } from './shaders.js';
import { Workbench, checkStorage, checkTextureSize, forDevice } from './workbench.js';

type MaskPlan = ReturnType<typeof planMask>;

const FORMAT = 'rgba8unorm';

const bitsOf = (type: DataType) => Number(/\d+/.exec(type) ?? 8);

/** The shader's `Settings`, up to its colors. */
function settingsFor({ steps, palette, strengths }: MaskPlan, type: DataType): ArrayBuffer {
  const { low = 0, high = 1, threshold, channel = 0 } = strengths ?? {};
  const words = Uint32Array.of(
    ...[0, 0, 0, bitsOf(type), Number(type.startsWith('float')), Number(type.startsWith('int'))],
    ...[steps.width, steps.channels, steps.pixelStep, steps.channelStep],
    ...[Number(!strengths), palette?.length ?? 0, channel, Number(threshold !== undefined)],
  );
  new Float32Array(words.buffer).set([low, high, floatAtMost(threshold ?? 0)]);
  return words.buffer;
}

/** A float32 is above a number exactly when it is above this. */
function floatAtMost(value: number): number {
  const nearest = Math.fround(value);
  return nearest <= value ? nearest : Math.fround(nearest - Math.abs(nearest) * 0.75 * 2 ** -23);
}

class Painter extends Workbench {
  readonly canvas = new OffscreenCanvas(1, 1);
  readonly #context = this.canvas.getContext('webgpu') as GPUCanvasContext;
  readonly #pipeline: GPURenderPipeline;

  constructor(device: GPUDevice) {
    super(device);
    const module = device.createShaderModule({ code: PAINTING_SHADER });
    const fragment = { module, targets: [{ format: FORMAT }] } satisfies GPUFragmentState;
    this.#pipeline = device.createRenderPipeline({ layout: 'auto', vertex: { module }, fragment });
    this.#context.configure({ device, format: FORMAT, alphaMode: 'premultiplied' });
  }

  paint(buffer: GPUBuffer, type: DataType, plan: MaskPlan): void {
    const { width, height } = plan.steps;
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    const table = this.setTable(settingsFor(plan, type), plan.palette ?? Uint32Array.of(plan.strengths.color));
    const encoder = this.device.createCommandEncoder();
    const view = this.#context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, this.bind(this.#pipeline, buffer, [table]).group);
    pass.draw(3);
    pass.end();
    this.device.queue.submit([encoder.finish()]);
  }
}

const painters = new WeakMap<object, Painter>();

/** Draws what `drawMask` does, from a buffer on the GPU. It has drawn by the time that it returns its promise. */
export async function drawGpuMask(
  gpu: GpuDevice,
  context: Context,
  mask: GpuTensor,
  options: MaskOptions = {},
): Promise<void> {
  checkContext(context);
  const painter = forDevice(painters, gpu, (device) => new Painter(device));
  check(mask?.shape && mask.type, 'the mask must be a tensor, with its shape and type');
  const { data, shape, type } = mask;
  const plan = planMask(shape, type, options);
  checkStorage(data, "the mask's data", inWords(shape.reduce((a, b) => a * b, bitsOf(type) / 8)));
  checkTextureSize(gpu, 'the mask', plan.steps.width, plan.steps.height);
  await painter.attempt(() => {
    painter.paint(data, type, plan);
    drawPainted(context, painter.canvas, options);
    return true;
  });
}
