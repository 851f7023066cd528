import type { Call, Constant } from './design.js';

/** A value as a person would write it. */
function literal(value: unknown): string {
  if (typeof value === 'string') return `'${JSON.stringify(value).slice(1, -1).replaceAll("'", "\\'")}'`;
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (typeof value !== 'object') return Object.is(value, -0) ? '-0' : (value as number).toString();
  const fields = Object.entries(value!).map(([name, field]) => `${name}: ${literal(field)}`);
  return fields.length > 0 ? `{ ${fields.join(', ')} }` : '{}';
}

function statementsFor({ type, descriptor, constant, name }: Call, index: number): string[] {
  const variable = `weights${index + 1}`;
  const add = `x = net.add${type}Layer(${literal(descriptor)}, ${constant ? `[x, ${variable}]` : 'x'}, ${literal(name)});`;
  return constant ? [`const ${variable} = ${literal(constant)};`, add] : [add];
}

export function sourceCodeOf({ shape, data }: Constant, calls: Call[]): string {
  return `import { createRuntime } from 'weftnn';

const runtime = await createRuntime();
const net = runtime.createNetwork();
let x = net.addInputLayer(0, ${literal({ shape })}, 'Input');
${[...calls.flatMap(statementsFor), "net.addOutputLayer(0, x, 'Output');"].join('\n')}

const model = await runtime.load(net, { debug: true });
model.registerDebugCallback(({ layerName, tensor }) => {
  console.log(layerName, tensor.data);
});
const { Output } = await model.run({ Input: ${literal(data)} });`;
}
