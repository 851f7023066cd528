#include "ahead/recorder.h"

namespace weft::ahead {

ImageRecorder::ImageRecorder(Image& image, Constants& constants, cpu::KernelLibrary& library)
    : image_(&image), constants_(&constants), library_(&library) {
  active = this;
}

std::byte* ImageRecorder::ScratchAt(Address address) {
  scratchAddress_ = address;
  return &scratch_;
}

Address ImageRecorder::LocateInBuffer(const std::byte* data) {
  const auto holds = [&](const Buffer* buffer) {
    return buffer != nullptr && std::less_equal()(buffer->Data(), data) &&
           std::less_equal()(data, buffer->Data() + buffer->Size());
  };
  for (const auto& [buffer, address] : buffers_) {
    if (holds(buffer)) return cpu::Skip(address, data - buffer->Data(), 1);
  }
  for (size_t i = 0; plan_ != nullptr && i < plan_->storage.size(); ++i) {
    const Buffer* buffer = plan_->storage[i].tensor.GetBuffer();
    if (!holds(buffer)) continue;
    buffers_[buffer] = image_->Reserve(buffer->Size() + int64_t{kAlignment});
    return LocateInBuffer(data);
  }
  Fail(ErrorCode::Internal, "a kernel uses memory that is neither planned nor a constant");
}

Address ImageRecorder::Relocate(std::span<const std::byte> bytes) {
  constexpr size_t kLeastStranded = 256;
  if (bytes.data() == nullptr) return Address::None;
  if (bytes.data() == &scratch_) return scratchAddress_;
  if (bytes.empty()) return LocateInBuffer(bytes.data());
  if (bytes.size() < kLeastStranded) return image_->Add(AsCode(bytes));
  Address& address = located_[{bytes.data(), bytes.size()}];
  if (address == Address::None) address = constants_->Add(AsCode(bytes), StrandsOfBytes(AsCode(bytes)));
  return address;
}

Address ImageRecorder::Locate(const Tensor& tensor) {
  if (!tensor.HasMemory()) return Address::None;
  if (tensor.GetBuffer() != nullptr) return LocateInBuffer(tensor.Data());
  const std::span<const std::byte> bytes = tensor.Bytes();
  Address& address = located_[{bytes.data(), bytes.size()}];
  if (address != Address::None) return address;
  if (const auto source = transformed_.find(bytes.data()); source != transformed_.end())
    return address = AddTransform(source->second);
  const auto packed = packed_.find(bytes.data());
  return address = constants_->Add(AsCode(bytes), packed != packed_.end()
                                                      ? packed->second.strands
                                                      : StrandsOfElements(tensor.info.type, Volume(tensor.info.shape)));
}

Address ImageRecorder::AddTransform(const Transformed& source) {
  Transform transform = source.transform;
  transform.panels = Locate(source.panels);
  cpu::Schedule measuring(*library_, nullptr);
  measuring.Restart(nullptr);
  ScheduleTransform(measuring, transform.filter, transform.panels, transform.method);
  transform.scratch = image_->Reserve(measuring.ScratchBytes());
  return transforms.emplace_back(transform).scratch;
}

void ImageRecorder::NoteBound(const Workload& workload, const cpu::Schedule& schedule, const cpu::Guard& guard) {
  bound[&workload] = {&schedule, guard};
}

void ImageRecorder::NotePacked(const Tensor& panels, const cpu::StridedMatrix& matrix, size_t taps,
                               const cpu::WeightForm& form) {
  packed_[panels.Data()] = {panels, StrandsOfPanels(matrix, static_cast<int64_t>(taps), form)};
}

void ImageRecorder::NoteTransformed(const Tensor& weights, const cpu::Filter& filter, const Tensor& panels,
                                    const cpu::WinogradMethod& method) {
  transformed_.emplace(weights.Data(), Transformed{weights, panels, {filter, method}});
}

}  // namespace weft::ahead
