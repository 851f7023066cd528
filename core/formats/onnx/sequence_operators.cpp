// Sequences whose length is known at load. They are lists that the reader keeps, and leave no trace in the network.
#include "formats/common/operators.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/sequences.h"

namespace weft::onnx {
namespace {

constexpr int64_t kMaxLength = 4096;

void CheckLength(int64_t length) {
  if (length > kMaxLength) Fail(ErrorCode::LimitExceeded, "a sequence can have at most ", kMaxLength, " tensors");
}

Value MakeSequence(const Node& node, Values items) {
  CheckLength(std::ssize(items));
  node.GetScope().GetModel().expansion.ChargeBytes(items.size(), sizeof(int64_t));
  return node.GetScope().GetBody().AddSequence(std::move(items));
}

const Values& ItemsOf(const Node& node) {
  const Values* items = node.GetScope().GetBody().ItemsOf(node.Input());
  Require(items != nullptr, "input 0 must be a sequence");
  return *items;
}

int64_t KnownNumber(Value value) {
  const std::optional<double> known = KnownScalar(value);
  if (!known) Node::Refuse("a position or length in a sequence that is not known at load");
  return TruncateToInteger(known.value_or(0));
}

/// The position that an input gives, or else `last`, which is the highest that it may be.
int64_t PositionAt(const Node& node, size_t input, int64_t last) {
  const int64_t length = std::ssize(ItemsOf(node));
  const int64_t given = node.OptionalInput(input) != nullptr ? KnownNumber(node.Input(input)) : last;
  Require(given >= -length && given <= last, "a sequence of ", length, " has no position ", given);
  return given < 0 ? given + length : given;
}

Value SplitToSequence(Node& node) {
  const int64_t axis = node.GetInt("axis", 0);
  Value sizes = node.OptionalInput(1);
  const bool isList = sizes != nullptr && RankOf(sizes) > 0;
  const int64_t each = sizes == nullptr || isList ? 1 : KnownNumber(sizes);
  Require(each > 0, "the size of a part can't be ", each);
  // The standard ignores keepdims whenever sizes are given, but PyTorch exports unbind with a size of 1.
  const bool dropsAxis = !node.GetFlag("keepdims", true) && !isList && each == 1;
  const int64_t whole = isList ? SizeAt(sizes, 0) : SizeAt(node.Input(), axis);
  if (whole == kOpen) Node::Refuse("a sequence whose length is not known at load");
  Require(!isList || whole > 0, "the list of sizes is empty");
  if (whole == 0) return MakeSequence(node, {});

  SplitDescriptor split{.axis = axis, .count = ((whole - 1) / each) + 1};
  CheckLength(split.count);
  node.GetScope().GetModel().expansion.Charge(static_cast<size_t>(split.count));
  if (!isList) {
    split.sizes.assign(static_cast<size_t>(split.count), each);
    split.sizes.back() = whole - ((split.count - 1) * each);
  }
  Values items = OutputsOf(node.AddLayer(split, {node.Input(), isList ? sizes : nullptr}));
  if (dropsAxis) {
    for (Value& item : items) item = node.Squeeze(item, axis);
  }
  return MakeSequence(node, std::move(items));
}

Value SequenceConstruct(Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) node.Input(i);
  return MakeSequence(node, node.inputs);
}

Value SequenceEmpty(Node& node) {
  node.Ignore("dtype");
  return MakeSequence(node, {});
}

Value SequenceAt(Node& node) {
  const Values& items = ItemsOf(node);
  node.Input(1);
  return items[static_cast<size_t>(PositionAt(node, 1, std::ssize(items) - 1))];
}

Value SequenceInsert(Node& node) {
  Values items = ItemsOf(node);
  items.insert(items.begin() + static_cast<ptrdiff_t>(PositionAt(node, 2, std::ssize(items))), node.Input(1));
  return MakeSequence(node, std::move(items));
}

Value SequenceErase(Node& node) {
  Values items = ItemsOf(node);
  items.erase(items.begin() + static_cast<ptrdiff_t>(PositionAt(node, 1, std::ssize(items) - 1)));
  return MakeSequence(node, std::move(items));
}

Value SequenceLength(Node& node) { return node.Scalar(static_cast<double>(ItemsOf(node).size()), DataType::Int64); }

Value ConcatFromSequence(Node& node) {
  const Values& items = ItemsOf(node);
  Require(!items.empty(), "the sequence is empty");
  node.GetScope().GetModel().expansion.Charge(items.size());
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

bool TakesSequence(const Lowering& lowering) {
  const auto lower = lowering.lower;
  return lower == ConcatFromSequence || lower == SequenceAt || lower == SequenceErase || lower == SequenceInsert ||
         lower == SequenceLength || lowering.name == "Identity";
}

}  // namespace

void RefuseStraySequences(const Node& node, const Lowering* lowering) {
  for (size_t i = lowering != nullptr && TakesSequence(*lowering) ? 1 : 0; i < node.inputs.size(); ++i) {
    if (node.GetScope().GetBody().ItemsOf(node.inputs[i]) != nullptr) Node::Refuse(Text("a sequence as input ", i));
  }
}

std::span<const Lowering> SequenceLowerings() { return kLowerings; }

}  // namespace weft::onnx
