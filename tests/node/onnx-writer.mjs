// Just enough of ONNX's wire format for a one-node model. The field numbers are those of onnx.proto.
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);

/** Takes [field number, value] pairs. A value is a whole number, a string or a message. */
function message(...fields) {
  return fields.flatMap(([number, value]) => {
    if (typeof value === 'number') return [...varint(number * 8), ...varint(value)];
    const bytes = Buffer.from(value);
    return [...varint(number * 8 + 2), ...varint(bytes.length), ...bytes];
  });
}

const FLOAT = 1;
const INT_ATTRIBUTE = 2;
const EXTERNAL = 1;

const twoFloats = (name) =>
  message([1, name], [2, message([1, message([1, FLOAT], [2, message([1, message([1, 2])])])])]);

function model(node, ...initializers) {
  const graph = message(
    [1, node],
    ...initializers.map((each) => [5, each]),
    [11, twoFloats('x')],
    [12, twoFloats('y')],
  );
  const opsets = [message([2, 17]), message([1, 'com.example'], [2, 1])];
  return Uint8Array.from(message([1, 8], [7, graph], ...opsets.map((opset) => [8, opset])));
}

/** y = x + w, where all three hold two floats and w is in another file. */
export function addWithExternalData(location) {
  const weights = message([1, 2], [2, FLOAT], [8, 'w'], [13, message([1, 'location'], [2, location])], [14, EXTERNAL]);
  return model(message([1, 'x'], [1, 'w'], [2, 'y'], [4, 'Add']), weights);
}

/** y = Scale(x) with the attribute factor = 3, which no runtime has. */
export function unknownOperator() {
  const factor = message([1, 'factor'], [3, 3], [20, INT_ATTRIBUTE]);
  return model(message([1, 'x'], [2, 'y'], [3, 'scale'], [4, 'Scale'], [5, factor], [7, 'com.example']));
}
