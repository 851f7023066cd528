// What the lowering of one Arm NN layer sees.
#pragma once

#include "armnn_generated.h"
#include "formats/common/bounds.h"
#include "formats/common/operators.h"

namespace weft::armnn {

using common::Composer;
using common::FixedShape;
using common::RankOf;
using common::SizeAt;
using common::Values;

/// A tensor as the file stores it, with the scales that the file gives it.
struct Stored {
  Value value = nullptr;
  TensorInfo info;
};

void RequirePresent(const void* table);

/// Any table can be left out of a file.
template <class T>
const T& Present(const T* table) {
  RequirePresent(table);
  return *table;
}

class Node : public Composer {
 public:
  Node(const Composer& composer, const AnyEntry& any, common::Expansion& expansion, flatbuffers::Verifier& verifier)
      : Composer(composer), kind(any.entry_type()), entry_(any.entry()), expansion_(&expansion), verifier_(&verifier) {}

  template <class T>
  const T& Entry() const {
    return *static_cast<const T*>(entry_);
  }
  template <class T>
  const auto& Fields() const {
    return Present(Entry<T>().fields());
  }

  const Stored& RawInput(size_t index = 0) const;
  /// Quantized and half-precision numbers become float32.
  Value Input(size_t index = 0) const { return Widen(RawInput(index)); }
  Value Widen(const Stored& tensor) const;
  /// The same, and int32 is quantized too, as in a bias.
  Value ToFloat(const Stored& tensor) const;
  TensorInfo InfoOf(const Info* stored) const;
  /// Counts an info that is read or copied towards the limit.
  void Charge(const TensorInfo& info) const;
  Stored Load(const ConstTensor* tensor) const;
  /// Input `index`, or in old files the layer's own tensor.
  Value Parameter(size_t index, const ConstTensor* embedded) const;

  /// Between the layer's layout and ours.
  Value ImageInput(Layout layout) const;
  Value ImageOutput(Layout layout, Value image) const;

  Kind kind;
  std::vector<Stored> inputs;
  /// As the file declares them.
  std::vector<TensorInfo> outputInfos;
  bool hasOldDepthwiseWeights = false;

 private:
  const void* entry_;
  common::Expansion* expansion_;
  flatbuffers::Verifier* verifier_;
};

/// An entry of a list, by a number from the file.
template <class T>
T Choose(uint8_t number, std::initializer_list<T> choices) {
  if (number >= choices.size()) Fail(ErrorCode::Unsupported, "its function or mode ", int{number}, " is not supported");
  return choices.begin()[number];
}

bool IsChannelsFirst(Layout layout);
bool IsQuantized(DataType type);

// Each of these gives nothing for a kind of layer that is not its own.
Value LowerImageLayer(const Node& node);
Value LowerMathLayer(const Node& node);
Values LowerRecurrentLayer(const Node& node);
Values LowerShapeLayer(const Node& node);

}  // namespace weft::armnn
