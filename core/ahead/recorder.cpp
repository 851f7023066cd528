#include "ahead/recorder.h"

namespace weft::ahead {

ImageRecorder::ImageRecorder(Image& image, cpu::KernelLibrary& library) : image_(&image), library_(&library) {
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
  hasStrayAddress_ = true;
  return Address::None;
}

Address ImageRecorder::Relocate(std::span<const std::byte> bytes) noexcept {
  constexpr size_t kLeastStranded = 256;
  if (bytes.data() == nullptr) return Address::None;
  if (bytes.data() == &scratch_) return scratchAddress_;
  if (bytes.empty()) return LocateInBuffer(bytes.data());
  return bytes.size() < kLeastStranded ? image_->Add(AsCode(bytes)) : LocateConstant(bytes, std::nullopt);
}

Address ImageRecorder::Locate(const Tensor& tensor) noexcept {
  if (!tensor.HasMemory()) return Address::None;
  if (tensor.GetBuffer() != nullptr) return LocateInBuffer(tensor.Data());
  return LocateConstant(tensor.Bytes(), tensor.info.type);
}

Address ImageRecorder::LocateConstant(std::span<const std::byte> bytes, std::optional<DataType> type) {
  Address& address = located_[{bytes.data(), bytes.size()}];
  if (address != Address::None) return address;
  if (const auto source = transformed_.find(bytes.data()); source != transformed_.end())
    return address = AddTransform(source->second);
  address = image_->Reserve(std::ssize(bytes));
  constants_.push_back({bytes, type, address});
  return address;
}

void ImageRecorder::Ship(Constants& constants) const {
  if (hasStrayAddress_) Fail(ErrorCode::Internal, "a kernel uses memory that is neither planned nor a constant");
  image_->CheckSize();
  for (const auto& [bytes, type, address] : constants_) {
    const auto packed = packed_.find(bytes.data());
    std::vector<Strand> strands = packed != packed_.end() ? packed->second.strands : std::vector<Strand>();
    if (packed == packed_.end()) {
      strands = type ? StrandsOfElements(*type, static_cast<int64_t>(bytes.size() / SizeOf(*type)))
                     : StrandsOfBytes(AsCode(bytes));
    }
    constants.Add(address, AsCode(bytes), strands);
  }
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
