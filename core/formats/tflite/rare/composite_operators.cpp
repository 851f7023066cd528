// A STABLEHLO_COMPOSITE is read as its decomposition, whatever its name. Those are mostly attention and normalizations,
// but converters drop axes on the way, and the optimizer would not know them then. So the operators inside work on the
// tensors as they were before that, and drop the axes from their results. The optimizer cancels the Reshapes.
#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/parts.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft::tflite {
namespace {

std::vector<Value> Composite(const Node& node) {
  bool& isInside = Parts::Of(node).isInComposite;
  const bool wasInside = std::exchange(isInside, true);
  const int64_t graph = RareOptionsOf<rare::CompositeOptions>(node).graph();
  std::vector<Value> results = node.graphs->Inline(graph, nullptr, node.RequiredInputs());
  isInside = wasInside;
  return results;
}

Value LowerAsUsual(const Node& node) {
  return FindLowering(NameOf(*node.file->Root().operator_codes()->Get(node.Entry().code_index())))->lowerOne(node);
}

const Shape& ShapeOf(Value value) { return value->GetTensorInfo().shape; }

bool MayKeepAxes(const Node& node) {
  if (!Parts::Of(node).isInComposite) return false;
  const auto isFixed = [](Value input) { return input != nullptr && input->GetTensorInfo().IsFixed(); };
  return !node.inputs.empty() && std::ranges::all_of(node.inputs, isFixed) &&
         TypeOf(*node.inputTensors[0]) == DataType::Float32;
}

/// The tensor of more axes that a Reshape made this one of, or null. Attention has four, so none with more is given.
Value WiderFormOf(Value value) {
  const Layer& layer = value->GetLayer();
  Value source = layer.GetType() == LayerType::Reshape ? layer.GetSource(0) : nullptr;
  if (source == nullptr || !source->GetTensorInfo().IsFixed()) return nullptr;
  return RankOf(source) > RankOf(value) && RankOf(source) <= 4 ? source : nullptr;
}

Value Elementwise(const Node& node) {
  if (!MayKeepAxes(node)) return LowerAsUsual(node);
  Shape result;
  for (Value input : node.inputs) result = BroadcastShapes(result, ShapeOf(input));
  for (Value narrow : node.inputs) {
    Value wide = WiderFormOf(narrow);
    if (wide == nullptr || Volume(ShapeOf(wide)) != Volume(result)) continue;
    Node wider = node;
    bool fits = true;
    for (Value& input : wider.inputs) {
      if (ShapeOf(input) == ShapeOf(narrow)) {
        input = input == narrow ? wide : node.Reshape(input, ShapeOf(wide));
      } else {
        fits = fits && (RankOf(input) == 0 || ShapeOf(wide) == result);
      }
    }
    if (fits) return ShapeOf(wide) == result ? LowerAsUsual(wider) : node.Reshape(LowerAsUsual(wider), result);
  }
  return LowerAsUsual(node);
}

Value Softmax(const Node& node) {
  Value wide = MayKeepAxes(node) && node.InputRank() > 0 ? WiderFormOf(node.Input()) : nullptr;
  return wide != nullptr && SizeAt(wide, -1) == SizeAt(node.Input(), -1) ? Elementwise(node) : LowerAsUsual(node);
}

Value Mean(const Node& node) {
  Value usual = LowerAsUsual(node);
  const auto* mean = usual->GetLayer().GetDescriptor().If<ReduceDescriptor>();
  if (!MayKeepAxes(node) || mean == nullptr || usual == node.Input()) return usual;
  // A batch of one is listed too.
  Ints axes = mean->axes;
  std::erase_if(axes, [&](int64_t axis) { return SizeAt(node.Input(), axis) == 1; });
  return axes.empty() ? usual : node.Reshape(node.Reduce(ReduceOperation::Mean, node.Input(), axes), ShapeOf(usual));
}

/// Converters join the axes of the batch and the heads.
Value BatchMatMul(const Node& node) {
  Value a = MayKeepAxes(node) && node.InputRank() == 3 && node.InputRank(1) == 3 ? WiderFormOf(node.Input()) : nullptr;
  if (a == nullptr || RankOf(a) != 4 || TypeOf(*node.inputTensors[1]) != DataType::Float32) return LowerAsUsual(node);
  const Shape& wide = ShapeOf(a);
  const Shape& b = node.InputShape(1);
  if (node.InputShape() != Shape{wide[0] * wide[1], wide[2], wide[3]} || b[0] != wide[0] * wide[1])
    return LowerAsUsual(node);
  Node wider = node;
  wider.inputs = {a, node.Reshape(node.Input(1), {wide[0], wide[1], b[1], b[2]})};
  Value product = LowerAsUsual(wider);
  return node.Reshape(product, {b[0], SizeAt(product, 2), SizeAt(product, 3)});
}

/// Names only the axes that it repeats, which is the form in which attention's shared keys are known.
Value BroadcastTo(const Node& node) {
  Value usual = LowerAsUsual(node);
  if (!MayKeepAxes(node) || !node.IsKnown(1) || RankOf(usual) != RankOf(node.Input())) return usual;
  Shape repeats = ShapeOf(usual);
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    if (ShapeOf(node.Input())[axis] != 1) repeats[axis] = 1;
  }
  return node.Add(BroadcastDescriptor{repeats}, node.Input());
}

constexpr Lowering kLowerings[] = {
    {"ADD", Elementwise},
    {"BATCH_MATMUL", BatchMatMul},
    {"BROADCAST_TO", BroadcastTo},
    {"DIV", Elementwise},
    {"MEAN", Mean},
    {"MUL", Elementwise},
    {"RSQRT", Elementwise},
    {"SOFTMAX", Softmax},
    {"SQRT", Elementwise},
    {"STABLEHLO_COMPOSITE", nullptr, Composite, Lowering::Raw},
    {"SUB", Elementwise},
    {"TANH", Elementwise},
};

}  // namespace

std::span<const Lowering> CompositeLowerings() { return kLowerings; }

}  // namespace weft::tflite
