// What GpuAcc asks of WebGPU. A host only carries these calls there, and decides nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weft::gpu {

/// Names a WebGPU object. 0 is none, and no id is used twice.
using Id = uint32_t;

/// The makers whose GPUs have tile sizes of their own. It changes only speed and rounding.
enum class Vendor : uint8_t { Other, Nvidia, Amd, Apple, Arm, Qualcomm };

/// What the device offers beyond WebGPU's defaults, on which all else is built.
struct Features {
  /// The lesser of maxStorageBufferBindingSize and maxBufferSize.
  int64_t mostBindingBytes = int64_t{128} << 20;
  bool hasTimestamps = false;
  Vendor vendor = Vendor::Other;
};

/// GPUBufferUsage's flags.
enum class Usage : uint16_t {
  Storage = 0x80 | 0x08 | 0x04,
  Uniform = 0x40 | 0x08,
  Staging = 0x01 | 0x08,
  Timestamps = 0x200 | 0x04,
};

/// Six words. Neighbouring dispatches with the same timer share a compute pass.
struct Command {
  enum class Kind : uint32_t {
    /// Pipeline `a` with bind group `b`, on `c` by `d` workgroups. Unless `e` is 0, it is a timer: the pass writes
    /// timestamps 2e - 2 and 2e - 1 of the host's one query set.
    Dispatch,
    /// `e` bytes from buffer `a` at offset `b`, to buffer `c` at offset `d`.
    Copy,
    /// The first `b` timestamps, to the start of buffer `a`.
    Resolve,
  };

  Kind kind;
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t c = 0;
  uint32_t d = 0;
  uint32_t e = 0;
};

/// The size of the query set.
inline constexpr uint32_t kMostTimestamps = 4096;

class Host {
 public:
  virtual ~Host() = default;

  virtual Features GetFeatures() const = 0;

  /// Sizes and offsets are multiples of 4 throughout.
  virtual Id CreateBuffer(uint32_t bytes, Usage usage) = 0;
  /// Starts to compile it, with the layout 'auto'. There is one entry point.
  virtual Id CreatePipeline(std::string_view wgsl) = 0;
  /// For group 0 of a pipeline that is ready: each buffer whole, at bindings 0, 1 and so on.
  virtual Id CreateBindGroup(Id pipeline, std::span<const Id> buffers) = 0;
  /// Destroys it if it is a buffer, and forgets it. It may still be compiling or mapping.
  virtual void Release(Id object) = 0;

  virtual void Write(Id buffer, uint32_t offset, std::span<const std::byte> bytes) = 0;
  virtual void Submit(std::span<const Command> commands) = 0;
  /// Starts to map the first bytes of a staging buffer. It is ready only once WebGPU has also said of all earlier calls
  /// whether they failed.
  virtual void Map(Id staging, uint32_t bytes) = 0;
  virtual void Read(Id staging, uint32_t offset, std::span<std::byte> to) = 0;
  virtual void Unmap(Id staging) = 0;

  /// Whether a pipeline has compiled, or a buffer is mapped.
  virtual bool IsReady(Id object) = 0;
  /// Empty until the device is lost or any call fails. From then on it says why, and all other calls do nothing.
  virtual std::string GetFailure() = 0;
};

}  // namespace weft::gpu
