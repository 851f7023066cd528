#pragma once

#include "ahead/constants.h"
#include "backends/cpu/operators/winograd_method.h"
#include "backends/cpu/scheduling/recorder.h"
#include "runtime/plan.h"

namespace weft::ahead {

/// While it lives, every address that CpuAcc works with is one in the image.
class ImageRecorder final : public cpu::Recorder {
 public:
  struct Bound {
    const cpu::Schedule* schedule;
    cpu::Guard guard;
  };
  /// Weights that are taken to the points of Winograd's method when the model starts.
  struct Transform {
    cpu::Filter filter;
    cpu::WinogradMethod method;
    Address panels;
    /// The scratch memory of ScheduleTransform, which starts with the results.
    Address scratch;
  };

  /// The library is only for measuring.
  ImageRecorder(Image& image, cpu::KernelLibrary& library);
  ImageRecorder(const ImageRecorder&) = delete;
  ImageRecorder& operator=(const ImageRecorder&) = delete;
  ~ImageRecorder() override { active = nullptr; }

  /// Its buffers get places in the image, with no contents.
  void Watch(const Plan& plan) { plan_ = &plan; }
  /// For Schedule::Restart: scratch memory that lies at this address of the image.
  std::byte* ScratchAt(Address address);

  bool HasConstants() const { return !constants_.empty(); }
  /// Hands over the contents of all that has been given an address, which must still be alive.
  void Ship(Constants& constants) const;

  Address Relocate(std::span<const std::byte> bytes) noexcept override;
  Address Locate(const Tensor& tensor) noexcept override;
  void NoteBound(const Workload& workload, const cpu::Schedule& schedule, const cpu::Guard& guard) override;
  void NotePacked(const Tensor& panels, const cpu::StridedMatrix& matrix, size_t taps,
                  const cpu::WeightForm& form) override;
  void NoteTransformed(const Tensor& weights, const cpu::Filter& filter, const Tensor& panels,
                       const cpu::WinogradMethod& method) override;

  std::map<const Workload*, Bound> bound;
  std::vector<Transform> transforms;

 private:
  /// Each holds on to its tensor, so that no other gets the same memory.
  struct Packed {
    Tensor panels;
    std::vector<Strand> strands;
  };
  struct Transformed {
    Tensor weights;
    Tensor panels;
    Transform transform;
  };

  struct Constant {
    std::span<const std::byte> bytes;
    /// Nothing for bytes that are no tensor's.
    std::optional<DataType> type;
    Address address;
  };

  Address LocateConstant(std::span<const std::byte> bytes, std::optional<DataType> type);
  Address AddTransform(const Transformed& source);
  Address LocateInBuffer(const std::byte* data);

  Image* image_;
  cpu::KernelLibrary* library_;
  const Plan* plan_ = nullptr;
  bool hasStrayAddress_ = false;
  std::vector<Constant> constants_;
  std::byte scratch_{};
  Address scratchAddress_ = Address::None;
  std::map<const Buffer*, Address> buffers_;
  std::map<std::pair<const std::byte*, size_t>, Address> located_;
  std::map<const std::byte*, Packed> packed_;
  std::map<const std::byte*, Transformed> transformed_;
};

}  // namespace weft::ahead
