#include "formats/armnn/node.h"

namespace weft::armnn {
namespace {

template <class T>
std::span<const std::byte> BytesOf(const void* table) {
  const auto& values = Present(Present(static_cast<const T*>(table)).values());
  return {reinterpret_cast<const std::byte*>(values.Data()), values.size() * sizeof(*values.data())};
}

std::span<const std::byte> BytesOf(const ConstTensor& tensor, flatbuffers::Verifier& verifier) {
  // Arm NN 20.08 writes signed bytes without their kind, so the check of the whole file has passed over them.
  if (tensor.elements_type() == Elements::NONE && verifier.VerifyTable(static_cast<const Bytes*>(tensor.elements()))) {
    return BytesOf<Bytes>(tensor.elements());
  }
  // clang-format off
  switch (tensor.elements_type()) {
    case Elements::Bytes: return BytesOf<Bytes>(tensor.elements());
    case Elements::Shorts: return BytesOf<Shorts>(tensor.elements());
    case Elements::Words: return BytesOf<Words>(tensor.elements());
    case Elements::Longs: return BytesOf<Longs>(tensor.elements());
    default: return {};
  }
  // clang-format on
}

}  // namespace

void RequirePresent(const void* table) { Require(table != nullptr, "a table that it needs is missing"); }

bool IsChannelsFirst(Layout layout) { return Choose(static_cast<uint8_t>(layout), {false, true, false, true}); }

bool IsQuantized(DataType type) { return !IsFloat(type) && type != DataType::Bool && SizeOf(type) <= 2; }

void Node::Charge(const TensorInfo& info) const {
  expansion_->ChargeBytes(info.shape.size() + info.quantization.scales.size(), sizeof(int32_t));
}

TensorInfo Node::InfoOf(const Info* stored) const {
  using enum DataType;
  static constexpr DataType kTypes[] = {Float16, Float32, Uint8, Int32, Bool, Int16, Uint8, Int16, Int8, Int8, Int64};
  const Info& from = Present(stored);
  if (from.type() >= std::size(kTypes))
    Fail(ErrorCode::Unsupported, "the data type ", int{from.type()}, " is not supported");
  TensorInfo info{.type = kTypes[from.type()], .hasRank = from.dimensionality() != 0};
  const auto* isKnown = from.is_known();
  for (uint32_t i = 0; from.dimensionality() == 1 && from.sizes() != nullptr && i < from.sizes()->size(); ++i) {
    const bool isOpen = isKnown != nullptr && i < isKnown->size() && isKnown->Get(i) == 0;
    info.shape.push_back(isOpen ? kOpen : int64_t{from.sizes()->Get(i)});
  }
  // A slot whose info was never set is written as a list of no sizes.
  if (from.dimensionality() == 1 && info.shape.empty()) info.hasRank = false;
  if (from.scales() != nullptr && !from.scales()->empty()) {
    info.quantization = {Reals(from.scales()->begin(), from.scales()->end()), Ints(from.scales()->size()),
                         info.shape.size() > 1 ? from.axis() : 0};
  } else {
    info.quantization = {{from.scale()}, {from.zero_point()}};
  }
  Charge(info);
  return info;
}

const Stored& Node::RawInput(size_t index) const {
  Require(index < inputs.size(), "input ", index, " is missing");
  return inputs[index];
}

Value Node::Widen(const Stored& tensor) const {
  return IsQuantized(tensor.info.type) || tensor.info.type == DataType::Float16 ? ToFloat(tensor) : tensor.value;
}

Value Node::ToFloat(const Stored& tensor) const {
  const TensorInfo& info = tensor.info;
  const bool hasScale = IsQuantized(info.type) || (info.type == DataType::Int32 && info.quantization.scales[0] != 0);
  return hasScale ? common::Convert(*this, DequantizeDescriptor{}, tensor.value, info, tensor.value->name)
                  : Cast(tensor.value, DataType::Float32);
}

Stored Node::Load(const ConstTensor* tensor) const {
  const TensorInfo info = InfoOf(Present(tensor).info());
  const std::span<const std::byte> bytes = BytesOf(*tensor, *verifier_);
  Require(info.IsFixed() && bytes.size() == info.ByteCount(), "a constant is ", info, ", but has ", bytes.size(),
          " bytes");
  expansion_->ChargeBytes(bytes.size());
  Value constant = Constant(Tensor::CopyOf({.shape = info.shape, .type = info.type}, bytes));
  constant->name = constant->GetLayer().GetName() + "/constant";
  return {constant, info};
}

Value Node::Parameter(size_t index, const ConstTensor* embedded) const {
  return ToFloat(embedded != nullptr ? Load(embedded) : RawInput(index));
}

Value Node::ImageInput(Layout layout) const { return IsChannelsFirst(layout) ? MoveAxis(Input(), 1, -1) : Input(); }

Value Node::ImageOutput(Layout layout, Value image) const {
  return IsChannelsFirst(layout) ? MoveAxis(image, -1, 1) : image;
}

}  // namespace weft::armnn
