#include "runtime/kept_tensor.h"

#include <algorithm>

namespace weft {

KeptTensor::KeptTensor(const Tensor& tensor)
    : tensor_({.shape = tensor.info.shape, .type = tensor.info.type}), buffer_(tensor.GetBuffer()->shared_from_this()) {
  tensor_.PlaceLike(tensor);
  buffer_->keptCounts.push_back(tensor_.info.ElementCount());
}

KeptTensor::~KeptTensor() {
  std::vector<size_t>& counts = buffer_->keptCounts;
  counts.erase(std::ranges::find(counts, tensor_.info.ElementCount()));
}

bool KeptTensor::CanShare(const Tensor& tensor) {
  return tensor.GetBuffer() != nullptr && !tensor.GetBuffer()->keptCounts.empty();
}

std::unique_ptr<KeptTensor> KeptTensor::Of(const Tensor& tensor, const Backend& backend) {
  return CanShare(tensor) ? std::make_unique<KeptTensor>(tensor) : CopyOf(tensor, backend);
}

std::unique_ptr<KeptTensor> KeptTensor::CopyOf(const Tensor& tensor, const Backend& backend) {
  std::unique_ptr<KeptTensor> copy = Allocate(tensor.info, backend);
  Move{tensor.info.shape, Whole(tensor), Whole(copy->Get())}.Execute();
  return copy;
}

std::unique_ptr<KeptTensor> KeptTensor::Allocate(const TensorInfo& info, const Backend& backend, const Shape& room) {
  const std::shared_ptr<Buffer> buffer = ImplementationOf(backend).Allocate(Volume(room.empty() ? info.shape : room) *
                                                                            static_cast<int64_t>(SizeOf(info.type)));
  Tensor tensor(info);
  tensor.Place(*buffer, 0, room);
  return std::make_unique<KeptTensor>(tensor);
}

std::unique_ptr<KeptTensor> KeptTensor::Lengthen(const Tensor* past, const TensorInfo& info, size_t axis,
                                                 const Backend& backend) {
  constexpr int64_t kLeastSpareRows = 32;
  if (past != nullptr && std::ranges::equal(info.shape, past->Room(), std::less_equal()) &&
      std::ranges::max(past->GetBuffer()->keptCounts) == past->info.ElementCount()) {
    Tensor present(info);
    present.PlaceLike(*past);
    return std::make_unique<KeptTensor>(present);
  }
  // A quarter more keeps both the waste and the copying small.
  Shape room = info.shape;
  room[axis] += std::max(room[axis] / 4, kLeastSpareRows);
  const bool isWithinLimit = Volume(room) <= kMaxTensorBytes / static_cast<int64_t>(SizeOf(info.type));
  return Allocate(info, backend, isWithinLimit ? room : info.shape);
}

}  // namespace weft
