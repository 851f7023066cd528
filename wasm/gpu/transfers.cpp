#include "gpu/transfers.h"

#include "gpu/connection.h"

namespace weft::js {
namespace {

const Backend& TheBackend() { return *TheConnection().backend; }

void CheckRoom(const AppBuffer& buffer, const TensorInfo& info) {
  const int64_t needed = RoundUp(static_cast<int64_t>(info.ByteCount()), 4);
  if (static_cast<double>(needed) <= buffer.bytes) return;
  Fail(ErrorCode::InvalidInput, buffer.what, " is ", info, ", which takes ", needed, " bytes, but its buffer has ",
       static_cast<int64_t>(buffer.bytes));
}

}  // namespace

HostCopy::HostCopy(const Tensor& onGpu)
    : source_(onGpu),
      copy_(KeptTensor::Allocate(onGpu.info, TheBackend())),
      readback_(QueueOf(onGpu).shared_from_this()) {
  readback_.Add(source_.Get(), copy_->Get());
}

const KeptTensor* HostCopy::Advance() {
  isDone_ = isDone_ || readback_.Wait() == Progress::Done;
  return isDone_ ? copy_.get() : nullptr;
}

std::unique_ptr<KeptTensor> Upload(const Tensor& onHost) {
  gpu::Queue& queue = *TheConnection().queue;
  std::unique_ptr<KeptTensor> onGpu = KeptTensor::Allocate(onHost.info, TheBackend(), &queue);
  queue.Write(*onGpu->Get().GetBuffer(), 0, KeptTensor::CopyOf(onHost, TheBackend())->Get().Bytes());
  return onGpu;
}

std::unique_ptr<KeptTensor> AppBuffer::Read(const TensorInfo& info, std::unique_ptr<KeptTensor>& spare) const {
  gpu::Queue& queue = *TheConnection().queue;
  CheckLimits(info);
  CheckRoom(*this, info);
  if (!spare || !spare->IsAlone() || spare->Get().info.shape != info.shape || spare->Get().GetDevice() != &queue)
    spare = KeptTensor::Allocate(info, TheBackend(), &queue);
  queue.Submit();
  queue.CopyIn(id, spare->Get());
  queue.Submit();
  return std::make_unique<KeptTensor>(spare->Get());
}

void AppBuffer::Write(const Tensor& tensor) const {
  gpu::Queue& queue = *TheConnection().queue;
  CheckRoom(*this, tensor.info);
  if (tensor.GetDevice() == nullptr) {
    if (tensor.Room().empty()) return queue.Write(id, 0, tensor.Bytes());
    return queue.Write(id, 0, KeptTensor::CopyOf(tensor, TheBackend())->Get().Bytes());
  }
  // Any queue but the latest has failed.
  QueueOf(tensor).Check();
  queue.Submit();
  queue.CopyOut(tensor, id);
  queue.Submit();
}

}  // namespace weft::js
