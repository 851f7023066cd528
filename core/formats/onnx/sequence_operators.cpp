// Sequences whose length is known at load. They are lists that the reader keeps, and leave no trace in the network.
#include "formats/common/operators.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/sequences.h"

namespace weft::onnx {
namespace {

Value MakeSequence(const Node& node, Items items) {
  if (std::ssize(items) > kMaxListLength)
    Fail(ErrorCode::LimitExceeded, "a sequence that is spelled out can have at most ", kMaxListLength, " tensors");
  node.GetScope().GetModel().expansion.ChargeBytes(items.size(), sizeof(int64_t));
  return node.GetScope().GetBody().AddContainer({std::move(items)});
}

Value MakeSequence(const Node& node, const Values& values) {
  Items items;
  for (Value value : values) items.push_back({value, &node.GetScope().GetBody()});
  return MakeSequence(node, std::move(items));
}

const Items& ItemsOf(const Node& node) {
  const Container* container = node.GetScope().GetBody().FindContainer(node.Input());
  Require(container != nullptr, "input 0 must be a sequence");
  return container->items;
}

int64_t KnownNumber(Value value) {
  const std::optional<double> known = KnownScalar(value);
  if (!known) Node::Refuse("a position in a sequence that is not known at load");
  return TruncateToInteger(known.value_or(0));
}

/// The position that an input gives, or else `last`, which is the highest that it may be.
int64_t PositionAt(const Node& node, size_t input, int64_t last) {
  const int64_t length = std::ssize(ItemsOf(node));
  const int64_t given = node.OptionalInput(input) != nullptr ? KnownNumber(node.Input(input)) : last;
  Require(given >= -length && given <= last, "a sequence of ", length, " has no position ", given);
  return given < 0 ? given + length : given;
}

bool IsList(Value sizes) { return sizes != nullptr && RankOf(sizes) > 0; }

Value SplitToSequence(Node& node) {
  const int64_t axis = node.GetInt("axis", 0);
  SplitDescriptor split{.axis = axis, .count = CountParts(node)};
  if (split.count == kOpen) Node::Refuse("a sequence whose length is not known at load");
  Value sizes = node.OptionalInput(1);
  const bool isList = IsList(sizes);
  const int64_t each = sizes == nullptr || isList ? 1 : KnownNumber(sizes);
  // The standard ignores keepdims whenever sizes are given, but PyTorch exports unbind with a size of 1.
  const bool dropsAxis = !node.GetFlag("keepdims", true) && !isList && each == 1;
  Require(!isList || split.count > 0, "the list of sizes is empty");
  if (split.count == 0) return MakeSequence(node, Items());

  node.GetScope().GetModel().expansion.Charge(static_cast<size_t>(split.count));
  if (!isList) {
    split.sizes.assign(static_cast<size_t>(split.count), each);
    split.sizes.back() = SizeAt(node.Input(), axis) - ((split.count - 1) * each);
  }
  Values items = OutputsOf(node.AddLayer(split, {node.Input(), isList ? sizes : nullptr}));
  if (dropsAxis) {
    for (Value& item : items) item = node.Squeeze(item, axis);
  }
  return MakeSequence(node, items);
}

Value SequenceConstruct(Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) node.Input(i);
  return MakeSequence(node, node.inputs);
}

Value SequenceEmpty(Node& node) {
  node.Ignore("dtype");
  return MakeSequence(node, Items());
}

Value SequenceAt(Node& node) {
  const Items& items = ItemsOf(node);
  node.Input(1);
  return node.GetScope().GetBody().Import(items[static_cast<size_t>(PositionAt(node, 1, std::ssize(items) - 1))]);
}

Value SequenceInsert(Node& node) {
  Items items = ItemsOf(node);
  items.insert(items.begin() + static_cast<ptrdiff_t>(PositionAt(node, 2, std::ssize(items))),
               {node.Input(1), &node.GetScope().GetBody()});
  return MakeSequence(node, std::move(items));
}

Value SequenceErase(Node& node) {
  Items items = ItemsOf(node);
  items.erase(items.begin() + static_cast<ptrdiff_t>(PositionAt(node, 1, std::ssize(items) - 1)));
  return MakeSequence(node, std::move(items));
}

Value SequenceLength(Node& node) { return node.Scalar(static_cast<double>(ItemsOf(node).size()), DataType::Int64); }

Value ConcatFromSequence(Node& node) {
  node.GetScope().GetModel().expansion.Charge(ItemsOf(node).size());
  Values items;
  for (const Item item : ItemsOf(node)) items.push_back(node.GetScope().GetBody().Import(item));
  Require(!items.empty(), "the sequence is empty");
  const int64_t axis = node.GetInt("axis");
  if (node.GetFlag("new_axis")) return common::Stack(node, items, axis);
  return node.Add(ConcatDescriptor{axis}, Producers(items.begin(), items.end()));
}

constexpr Lowering kLowerings[] = {
    {"ConcatFromSequence", ConcatFromSequence}, {"SequenceAt", SequenceAt},
    {"SequenceConstruct", SequenceConstruct},   {"SequenceEmpty", SequenceEmpty},
    {"SequenceErase", SequenceErase},           {"SequenceInsert", SequenceInsert},
    {"SequenceLength", SequenceLength},         {"SplitToSequence", SplitToSequence},
};

bool TakesContainer(std::string_view name, size_t input) {
  if (name == "Loop") return input >= 2;
  if (name.starts_with("Sequence")) return name == "SequenceMap" || (input == 0 && name != "SequenceConstruct");
  return name.starts_with("Optional") || name == "ConcatFromSequence" || name == "Identity";
}

}  // namespace

int64_t CountParts(Node& node) {
  Value sizes = node.OptionalInput(1);
  int64_t count = IsList(sizes) ? SizeAt(sizes, 0) : SizeAt(node.Input(), node.GetInt("axis", 0));
  if (sizes != nullptr && !IsList(sizes)) {
    if (!KnownScalar(sizes)) return kOpen;
    const int64_t each = KnownNumber(sizes);
    Require(each > 0, "the size of a part can't be ", each);
    if (count > 0) count = ((count - 1) / each) + 1;
  }
  return count > kMaxListLength ? kOpen : count;
}

void RefuseStrayContainers(const Node& node, const Lowering* lowering) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.GetScope().GetBody().FindContainer(node.inputs[i]) == nullptr) continue;
    if (lowering == nullptr || !TakesContainer(lowering->name, i))
      Node::Refuse(Text("a sequence or an optional as input ", i));
  }
}

std::span<const Lowering> SequenceLowerings() { return kLowerings; }

}  // namespace weft::onnx
