// Tensors that outlive a run: state, and the handles that a caller holds.
//
// A cache has spare room along one axis, and a run appends to it where it lies. The older, shorter tensor shares that
// buffer and still has its contents, since nothing that a living tensor covers is ever written again. So only the
// longest one can be appended to in place, and any other is copied first.
#pragma once

#include "backends/backend.h"

namespace weft {

class KeptTensor {
 public:
  /// Shares the buffer that the tensor lies in.
  explicit KeptTensor(const Tensor& tensor);
  KeptTensor(const KeptTensor&) = delete;
  KeptTensor& operator=(const KeptTensor&) = delete;
  ~KeptTensor();

  /// Whether the tensor lies in memory that is kept already.
  static bool CanShare(const Tensor& tensor);
  /// Shares its memory if it can, and otherwise copies it.
  static std::unique_ptr<KeptTensor> Of(const Tensor& tensor, const Backend& backend);
  /// A dense copy, in the same kind of memory.
  static std::unique_ptr<KeptTensor> CopyOf(const Tensor& tensor, const Backend& backend);
  /// With no defined contents. It lies on the device if there is one.
  static std::unique_ptr<KeptTensor> Allocate(const TensorInfo& info, const Backend& backend, Device* device = nullptr,
                                              const Shape& room = {});
  /// A place for what `past` will be once it is lengthened along the axis: its own if it can grow there, and otherwise
  /// a new one with room for more. `past` is null unless it is kept.
  static std::unique_ptr<KeptTensor> Lengthen(const Tensor* past, const TensorInfo& info, size_t axis,
                                              const Backend& backend, Device* device);

  const Tensor& Get() const { return tensor_; }
  /// From a tensor of its shape, in the same kind of memory.
  void Overwrite(const Tensor& source) const;
  /// Whether no other tensor shares its buffer, so that it may be overwritten.
  bool IsAlone() const { return buffer_->keptCounts.size() == 1; }

 private:
  Tensor tensor_;
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace weft
