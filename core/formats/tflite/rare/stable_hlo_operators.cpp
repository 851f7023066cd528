// The operators of StableHLO that LiteRT runs. Converters from PyTorch and JAX leave them where no other fits.
#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/rare_operators.h"
#include "formats/tflite/rare/variables.h"

namespace weft::tflite {
namespace {

using enum BinaryOperation;

template <BinaryOperation kOperation>
Value Binary(const Node& node) {
  return node.Binary(kOperation, node.Input(0), node.Input(1));
}

/// What a graph of two scalars does to them. Empty if it gives the second.
std::optional<BinaryOperation> OperationOf(const Node& node, int64_t graph) {
  Network scratch;
  const TensorInfo scalar{.type = common::TypeOf(node.Input())};
  const common::Values operands = {AddStandIn(scratch, scalar), AddStandIn(scratch, scalar)};
  const common::Values results = node.graphs->Inline(graph, &scratch, operands);
  Require(results.size() == 1, "its graph must have one output");
  if (results[0] == operands[1]) return {};
  const Layer& layer = results[0]->GetLayer();
  const auto* binary = layer.GetDescriptor().If<ElementwiseBinaryDescriptor>();
  if (binary == nullptr ||
      !std::ranges::is_permutation(operands, common::Values{layer.GetSource(0), layer.GetSource(1)}))
    Fail(ErrorCode::Unsupported, "its graph must be one operator on its two inputs");
  return binary->operation;
}

/// ScatterOperation and ReduceOperation both have these.
template <class Operation>
Operation Choose(std::optional<BinaryOperation> operation, bool isBool, std::array<Operation, 4> sumProductMaxMin) {
  if (operation == Maximum || (isBool && (operation == Or || operation == Add))) return sumProductMaxMin[2];
  if (operation == Minimum || (isBool && (operation == And || operation == Mul))) return sumProductMaxMin[3];
  if (operation != Add && operation != Mul) Fail(ErrorCode::Unsupported, "it can only add, multiply, or find extremes");
  return sumProductMaxMin[operation == Add ? 0 : 1];
}

/// A negative amount crops.
Value Pad(const Node& node, Value input, const Ints& axes, Ints before, Ints after, Value fill) {
  return node.Add(PadDescriptor{std::move(before), std::move(after), axes},
                  {input, nullptr, nullptr, nullptr, node.Reshape(fill, Shape{})});
}

/// Moves the elements `steps` apart along each axis.
Value Dilate(const Node& node, Value input, const Ints& steps, Value fill) {
  Shape shape = common::FixedShape(input, steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    Require(steps[i] >= 1, "the dilations must be positive, but are ", steps);
    if (steps[i] == 1 || shape[i] == 0) continue;
    const auto axis = static_cast<int64_t>(i);
    input = Pad(node, node.Unsqueeze(input, axis + 1), {axis + 1}, {0}, {steps[i] - 1}, fill);
    shape[i] *= steps[i];
    input = node.Reshape(input, shape);
    shape[i] -= steps[i] - 1;
    input = node.Slice(input, axis, 0, shape[i]);
  }
  return input;
}

Value InteriorPad(const Node& node) {
  const auto& options = RareOptionsOf<rare::PadOptions>(node);
  const size_t rank = node.InputRank();
  Ints steps = AxisList(options.between(), rank, 0);
  for (int64_t& step : steps) ++step;
  return Pad(node, Dilate(node, node.Input(), steps, node.Input(1)), {}, AxisList(options.before(), rank, 0),
             AxisList(options.after(), rank, 0), node.Input(1));
}

/// Each list has an entry for each axis.
struct Windows {
  Ints sizes;
  Ints strides;
  Ints dilations;
};

/// Pooling's axes are in the middle, so all the others become its channels.
Value Pool(const Node& node, Value input, const Windows& windows, const Ints& axes, ReduceOperation operation) {
  const Shape& shape = common::FixedShape(input);
  PoolingDescriptor pooling{operation == ReduceOperation::Sum ? PoolingFunction::Average : PoolingFunction::Max};
  Ints order = axes;
  Shape image = {1};
  for (const int64_t axis : AllAxes(shape.size())) {
    const auto at = static_cast<size_t>(axis);
    if (std::ranges::count(axes, axis) == 0) {
      order.push_back(axis);
      continue;
    }
    image.push_back(shape[at]);
    pooling.window.push_back(windows.sizes[at]);
    pooling.strides.push_back(windows.strides[at]);
    pooling.dilations.push_back(windows.dilations[at]);
  }
  image.push_back(-1);
  Value pooled = node.Add(pooling, node.Reshape(node.Transpose(input, order), image));
  if (operation == ReduceOperation::Sum) pooled = node.Times(pooled, Volume(pooling.window));
  Shape result = Permuted(shape, order);
  std::copy_n(common::FixedShape(pooled).begin() + 1, axes.size(), result.begin());
  return node.Transpose(node.Reshape(pooled, result), InvertPermutation(order));
}

Value ReduceWindows(const Node& node, Value input, const Windows& windows, std::optional<BinaryOperation> combine) {
  const DataType type = common::TypeOf(input);
  using enum ReduceOperation;
  const auto operation = Choose<ReduceOperation>(combine, type == DataType::Bool, {Sum, Product, Max, Min});
  const Shape shape = common::FixedShape(input);
  Ints axes;
  Shape counts;
  for (size_t i = 0; i < shape.size(); ++i) {
    Require(std::min({windows.sizes[i], windows.strides[i], windows.dilations[i]}) >= 1,
            "its window, strides and dilations must be positive");
    const int64_t spare = shape[i] - ((windows.sizes[i] - 1) * windows.dilations[i]) - 1;
    counts.push_back(spare < 0 ? 0 : (spare / windows.strides[i]) + 1);
    if (windows.sizes[i] > 1 || windows.strides[i] > 1) axes.push_back(static_cast<int64_t>(i));
  }
  Value first = node.Reshape(node.Input(1), Shape{});
  if (Volume(counts) == 0) return node.Add(BroadcastDescriptor{counts}, first);
  if (IsFloat(type) && (operation == Sum || operation == Max) && !axes.empty() && axes.size() <= 3) {
    input = Pool(node, input, windows, axes, operation);
  } else {
    for (const int64_t axis : axes) {
      const auto at = static_cast<size_t>(axis);
      Value starts = node.Unsqueeze(node.Times(node.Count(counts[at]), windows.strides[at]), 1);
      Value cells = node.Plus(starts, node.Times(node.Count(windows.sizes[at]), windows.dilations[at]));
      input = node.Reduce(operation, node.Gather(input, cells, axis), {axis + 1}, false);
    }
  }
  return node.Binary(*combine, input, first);
}

Value ReduceWindow(const Node& node) {
  const auto& options = RareOptionsOf<rare::WindowOptions>(node);
  if (node.inputs.size() != 2) Fail(ErrorCode::Unsupported, "it can reduce only one tensor");
  const size_t rank = node.InputRank();
  const PadDescriptor pad = common::PaddingBy(AxisList(options.padding(), 2 * rank, 0));
  Value input = Dilate(node, node.Input(), AxisList(options.input_dilations(), rank, 1), node.Input(1));
  return ReduceWindows(node, Pad(node, input, {}, pad.before, pad.after, node.Input(1)),
                       {AxisList(options.window(), rank, 1), AxisList(options.strides(), rank, 1),
                        AxisList(options.dilations(), rank, 1)},
                       OperationOf(node, options.graph()));
}

Value PlainReduceWindow(const Node& node) {
  static constexpr BinaryOperation kFunctions[] = {Add, Mul, Minimum, Maximum, And, Or};
  const int function = RareOptionsOf<rare::PlainWindowOptions>(node).function();
  Require(function >= 1 && function <= std::ssize(kFunctions), "there is no function ", function);
  const size_t rank = node.InputRank();
  return ReduceWindows(node, node.Input(), {node.InputInts(2, rank), node.InputInts(3, rank), node.InputInts(4, rank)},
                       kFunctions[function - 1]);
}

/// The boxes of input 0 that a gather reads or a scatter writes, at the corners that input 1 lists. The axes that are
/// indexed, or that a box doesn't fill, are turned to the front and joined. A box is then a few rows of that.
class Boxes {
 public:
  template <class T>
  Boxes(const Node& node, const T& options, const Ints& dropped)
      : node_(&node), shape_(node.InputShape()), indexed_(Resolved(AxisList(options.indexed_axes()), shape_.size())) {
    const int64_t listAxis = options.list_axis();
    Value lists = node.InputList(1);
    Require(listAxis >= 0, "index_vector_dim can't be ", listAxis);
    lists = listAxis == RankOf(lists) ? node.Unsqueeze(lists, -1) : node.MoveAxis(lists, listAxis, -1);
    batch_ = common::FixedShape(lists);
    Require(batch_.back() == std::ssize(indexed_), "its indices must list ", indexed_.size(), " coordinates");
    corners_ = node.Reshape(lists, {Volume(batch_, 0, batch_.size() - 1), 1, batch_.back()});
    batch_.pop_back();
    kept_ = OtherThan(Resolved(dropped, shape_.size()), shape_.size());
    const size_t rank = batch_.size() + kept_.size();
    const Ints windowAxes = Resolved(AxisList(options.window_axes()), rank);
    Require(windowAxes.size() == kept_.size(), "it must place ", kept_.size(), " axes of a box, and not ", windowAxes);
    outerOrder_ = OtherThan(windowAxes, rank);
    outerOrder_.insert(outerOrder_.end(), windowAxes.begin(), windowAxes.end());
  }

  Value Gather(const Shape& sizes) {
    SetSizes(sizes);
    const Node& node = *node_;
    Ints last;
    for (const int64_t axis : indexed_) last.push_back(At(shape_, axis) - At(sizes, axis));
    corners_ = node.Clamp(corners_, 0, node.List(last));
    Value boxes = node.Reshape(node.Gather(Rows(), RowsOf(Cells())), WithBatch(Permuted(sizes, order_)));
    boxes = node.Transpose(boxes, AfterBatch(InvertPermutation(order_)));
    Shape shape = batch_;
    for (const int64_t axis : kept_) shape.push_back(At(sizes, axis));
    return node.Transpose(node.Reshape(boxes, shape), InvertPermutation(outerOrder_));
  }

  /// An update that falls outside goes to a spare row.
  Value Scatter(Value updates, ScatterOperation operation) {
    const Node& node = *node_;
    updates = node.Transpose(updates, outerOrder_);
    const Shape& given = common::FixedShape(updates, outerOrder_.size());
    Shape sizes(shape_.size(), 1);
    for (size_t i = 0; i < kept_.size(); ++i) sizes[static_cast<size_t>(kept_[i])] = given[batch_.size() + i];
    SetSizes(sizes);
    Value table = Rows();
    const int64_t spare = SizeAt(table, 0);
    Value cells = Cells();
    Value isOutside = node.Compare(ComparisonOperation::NotEqual, cells,
                                   node.Clamp(cells, 0, node.Minus(node.List(Front(shape_)), 1)));
    Value rows = node.Select(node.Reduce(ReduceOperation::Max, isOutside, {2}, false), spare, RowsOf(cells));
    updates = node.Transpose(node.Reshape(updates, WithBatch(sizes)), AfterBatch(order_));
    table = node.Add(ScatterDescriptor{.operation = operation},
                     node.Add(PadDescriptor{.before = {0, 0}, .after = {1, 0}}, table), node.Unsqueeze(rows, -1),
                     node.Reshape(updates, {Volume(batch_), SizeAt(rows, 1), SizeAt(table, 1)}));
    return node.Transpose(node.Reshape(node.Slice(table, 0, 0, spare), Permuted(shape_, order_)),
                          InvertPermutation(order_));
  }

 private:
  static int64_t At(const Ints& list, int64_t axis) { return list[static_cast<size_t>(axis)]; }

  static Ints Resolved(const Ints& axes, size_t rank) {
    const std::vector<size_t> positions = ResolveAxes(axes, rank);
    return {positions.begin(), positions.end()};
  }

  static Ints OtherThan(const Ints& axes, size_t rank) {
    Ints others = AllAxes(rank);
    std::erase_if(others, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
    return others;
  }

  static Ints AfterBatch(Ints permutation) {
    for (int64_t& axis : permutation) ++axis;
    permutation.insert(permutation.begin(), 0);
    return permutation;
  }

  Shape WithBatch(Shape sizes) const {
    sizes.insert(sizes.begin(), Volume(batch_));
    return sizes;
  }

  /// The entries of the axes that are joined.
  Ints Front(const Ints& list) const {
    Ints front = Permuted(list, order_);
    front.resize(joined_);
    return front;
  }

  void SetSizes(const Shape& sizes) {
    sizes_ = sizes;
    order_ = indexed_;
    for (const int64_t axis : AllAxes(shape_.size())) {
      Require(At(sizes, axis) >= 0 && At(sizes, axis) <= At(shape_, axis), "a box of ", sizes, " doesn't fit ", shape_);
      if (At(sizes, axis) < At(shape_, axis) && std::ranges::count(indexed_, axis) == 0) order_.push_back(axis);
    }
    joined_ = order_.size();
    for (const int64_t axis : OtherThan(order_, shape_.size())) order_.push_back(axis);
  }

  Value Rows() const {
    const Shape shape = Permuted(shape_, order_);
    return node_->Reshape(node_->Transpose(node_->Input(), order_),
                          {Volume(shape, 0, joined_), Volume(shape, joined_)});
  }

  /// The coordinates of each box's rows, as [boxes, rows, joined axes].
  Value Cells() const {
    const Shape front = Front(sizes_);
    node_->file->expansion.ChargeBytes(static_cast<size_t>(Volume(front)), (joined_ + 1) * sizeof(int64_t));
    Ints offsets;
    for (Indexer at(front); at; ++at) offsets.insert(offsets.end(), (*at).begin(), (*at).end());
    const PadDescriptor widen{.before = {0}, .after = {std::ssize(front) - std::ssize(indexed_)}, .axes = {2}};
    return node_->Plus(
        node_->Add(widen, corners_),
        node_->Constant(MakeTensor({.shape = {Volume(front), std::ssize(front)}, .type = DataType::Int64}, offsets)));
  }

  Value RowsOf(Value cells) const {
    return node_->Reduce(ReduceOperation::Sum, node_->Times(cells, node_->List(StridesOf(Front(shape_)))), {2}, false);
  }

  const Node* node_;
  Shape shape_;
  Ints indexed_;
  /// [boxes, 1, indexed axes]
  Value corners_ = nullptr;
  /// The shape of the indices, less their lists.
  Shape batch_;
  /// The axes of a box that the result or the updates have.
  Ints kept_;
  /// Where those tensors have the axes of the batch, and then those of a box.
  Ints outerOrder_;
  Shape sizes_;
  /// The input's axes, with the `joined_` ones first.
  Ints order_;
  size_t joined_ = 0;
};

Value Gather(const Node& node) {
  const auto& options = RareOptionsOf<rare::GatherOptions>(node);
  return Boxes(node, options, AxisList(options.collapsed_axes()))
      .Gather(AxisList(options.sizes(), node.InputRank(), 1));
}

Value Scatter(const Node& node) {
  const auto& options = RareOptionsOf<rare::ScatterOptions>(node);
  if (node.inputs.size() != 3) Fail(ErrorCode::Unsupported, "it can update only one tensor");
  const std::optional<BinaryOperation> combine = OperationOf(node, options.graph());
  const ScatterOperation operation =
      combine ? Choose<ScatterOperation>(combine, common::TypeOf(node.Input()) == DataType::Bool,
                                         {ScatterOperation::Add, ScatterOperation::Mul, ScatterOperation::Maximum,
                                          ScatterOperation::Minimum})
              : ScatterOperation::Replace;
  return Boxes(node, options, AxisList(options.inserted_axes())).Scatter(node.Input(2), operation);
}

constexpr Lowering kLowerings[] = {
    {"DILATE", [](const Node& node) { return Dilate(node, node.Input(), node.InputInts(1), node.Input(2)); }},
    {"REDUCE_WINDOW", PlainReduceWindow},
    {"STABLEHLO_ADD", Binary<Add>},
    {"STABLEHLO_AND", Binary<And>},
    {"STABLEHLO_GATHER", Gather},
    {"STABLEHLO_MAXIMUM", Binary<Maximum>},
    {"STABLEHLO_MINIMUM", Binary<Minimum>},
    {"STABLEHLO_MULTIPLY", Binary<Mul>},
    {"STABLEHLO_PAD", InteriorPad},
    {"STABLEHLO_REDUCE_WINDOW", ReduceWindow},
    {"STABLEHLO_SCATTER", Scatter},
    {"STABLEHLO_SHIFT_LEFT", Binary<ShiftLeft>},
};

}  // namespace

std::span<const Lowering> StableHloLowerings() { return kLowerings; }

}  // namespace weft::tflite
