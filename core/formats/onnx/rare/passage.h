#pragma once

#include "formats/onnx/rare/contents.h"

namespace weft::onnx {

/// The plain tensors as which a value goes through an If or a Loop. They must suit all that the value may be: the
/// result of either branch, or the initial value and that of every round.
class Passage {
 public:
  explicit Passage(const Contents& first);

  /// Makes it suit these contents too. True if it did so already.
  bool Admit(const Contents& contents);

  std::vector<TensorInfo> Infos() const;
  /// The tensors for contents that were admitted.
  Values Flatten(const SegmentComposer& composer, const Contents& contents) const;
  /// The reverse. It takes its tensors off the front of the list.
  Contents Restore(const SegmentComposer& composer, std::span<const Value>& tensors) const;

  /// For a loop whose body takes `before`, which Restore gave, and gives `after`: how many of the last tensors only
  /// grow. If some do, FlattenGrowth gives what is appended to them in their place.
  size_t CountGrowing(const Contents& before, const Contents& after) const;
  Values FlattenGrowth(const SegmentComposer& composer, const Contents& before, const Contents& after) const;

 private:
  /// All but `kept_`.
  struct Form {
    bool operator==(const Form&) const = default;

    Contents::Kind kind = Contents::Kind::Nothing;
    bool isOptional = false;
    /// The elements after the kept ones go one by one, for as long as there are always equally many single ones.
    bool isListed = true;
    std::vector<TensorInfo> listed;
    /// What is known of all those elements, once there is one.
    TensorInfo element;
    bool hasElement = false;
  };

  bool IsPacked() const { return form_.kind == Contents::Kind::Sequence && !form_.isListed; }
  bool HasFlag() const { return form_.isOptional && form_.kind != Contents::Kind::Nothing; }
  void WidenElement(SegmentSpan segments);
  Values Flatten(const SegmentComposer& composer, const Contents& contents, size_t skipped, Value offset) const;

  /// The segments that a sequence always starts with. They lie outside, and so don't go through.
  Segments kept_;
  Form form_;
};

}  // namespace weft::onnx
