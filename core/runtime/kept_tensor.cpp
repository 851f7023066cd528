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
  std::unique_ptr<KeptTensor> copy = Allocate(tensor.info, backend, tensor.GetDevice());
  copy->Overwrite(tensor);
  return copy;
}

void KeptTensor::Overwrite(const Tensor& source) const {
  if (Device* device = source.GetDevice()) return device->Copy(source, tensor_);
  if (source.Room().empty()) return CopyBytes(tensor_.Data(), source.Data(), source.info.ByteCount());
  Move{source.info.shape, Whole(source), Whole(tensor_)}.Execute();
}

std::unique_ptr<KeptTensor> KeptTensor::Allocate(const TensorInfo& info, const Backend& backend, Device* device,
                                                 const Shape& room) {
  const int64_t bytes = Volume(room.empty() ? info.shape : room) * static_cast<int64_t>(SizeOf(info.type));
  const std::shared_ptr<Buffer> buffer =
      device != nullptr ? device->Allocate(bytes) : ImplementationOf(backend).Allocate(bytes);
  Tensor tensor(info);
  tensor.Place(*buffer, 0, room);
  return std::make_unique<KeptTensor>(tensor);
}

std::unique_ptr<KeptTensor> KeptTensor::Lengthen(const Tensor* past, const TensorInfo& info, size_t axis,
                                                 const Backend& backend, Device* device) {
  constexpr int64_t kLeastSpareRows = 32;
  if (past != nullptr && past->GetDevice() == device &&
      std::ranges::equal(info.shape, past->Room(), std::less_equal()) &&
      std::ranges::max(past->GetBuffer()->keptCounts) == past->info.ElementCount()) {
    Tensor present(info);
    present.PlaceLike(*past);
    return std::make_unique<KeptTensor>(present);
  }
  // A quarter more keeps both the waste and the copying small.
  Shape room = info.shape;
  room[axis] += std::max(room[axis] / 4, kLeastSpareRows);
  const auto elementBytes = static_cast<int64_t>(SizeOf(info.type));
  const bool isWithinLimit = Volume(room) <= kMaxTensorBytes / elementBytes;
  // A device copies only whole words.
  const bool canCopyRows = device == nullptr || Volume(room, axis + 1) * elementBytes % 4 == 0;
  return Allocate(info, backend, device, isWithinLimit && canCopyRows ? room : info.shape);
}

}  // namespace weft
