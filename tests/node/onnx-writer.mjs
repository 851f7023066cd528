// Just enough of ONNX's wire format for simple models. The field numbers are those of onnx.proto.
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);

/** What comes before a string or a message of this length. */
export const fieldStart = (number, length) => [...varint(number * 8 + 2), ...varint(length)];

/** Takes [field number, value] pairs. A value is a whole number, a string or a message. */
export function message(...fields) {
  return fields.flatMap(([number, value]) => {
    if (typeof value === 'number') return [...varint(number * 8), ...varint(value)];
    const bytes = Buffer.from(value);
    return [...fieldStart(number, bytes.length), ...bytes];
  });
}

const FLOAT = 1;
const INT_ATTRIBUTE = 2;
const EXTERNAL = 1;

/** A size that is a string is open. */
export function floatPort(name, shape) {
  const sizes = shape.map((size) => [1, message([typeof size === 'string' ? 2 : 1, size])]);
  return message([1, name], [2, message([1, message([1, FLOAT], [2, message(...sizes)])])]);
}

/** The fields of a tensor whose elements are in another file. */
export function externalPlace(place) {
  const entries = Object.entries(place).map(([key, value]) => [13, message([1, key], [2, String(value)])]);
  return [...entries, [14, EXTERNAL]];
}

export const externalFloats = (name, shape, place) => floatTensor(name, shape, ...externalPlace(place));

/** Takes the fields that hold its elements. */
export function floatTensor(name, shape, ...fields) {
  return message(...shape.map((size) => [1, size]), [2, FLOAT], ...fields, [8, name]);
}

export function modelOf(graph) {
  const opsets = [message([2, 17]), message([1, 'com.example'], [2, 1])];
  return Uint8Array.from(message([1, 8], [7, graph], ...opsets.map((opset) => [8, opset])));
}

function model(node, ...initializers) {
  const ports = [
    [11, floatPort('x', [2])],
    [12, floatPort('y', [2])],
  ];
  return modelOf(message([1, node], ...initializers.map((each) => [5, each]), ...ports));
}

/** y = x + w, where all three hold two floats and w is in another file. */
export function addWithExternalData(location) {
  const weights = externalFloats('w', [2], { location });
  return model(message([1, 'x'], [1, 'w'], [2, 'y'], [4, 'Add']), weights);
}

/** y = Scale(x) with the attribute factor = 3, which no runtime has. */
export function unknownOperator() {
  const factor = message([1, 'factor'], [3, 3], [20, INT_ATTRIBUTE]);
  return model(message([1, 'x'], [2, 'y'], [3, 'scale'], [4, 'Scale'], [5, factor], [7, 'com.example']));
}

/** y = Bernoulli(x), which is among the rare operators. Chances of 0 and 1 give just those. */
export const rareOperator = () => model(message([1, 'x'], [2, 'y'], [4, 'Bernoulli']));
