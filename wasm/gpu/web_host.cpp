#include "gpu/web_host.h"

#include <array>

#include "side_module.h"

namespace weft::js {

using gpu::Id;

WEFT_IMPORT(getMostBytes) double WeftGpuMostBytes(uint32_t carrier);
/// A bit for each flag of Features, in order, and from bit 8 on the vendor.
WEFT_IMPORT(hasTimestamps) bool WeftGpuHasTimestamps(uint32_t carrier);
WEFT_IMPORT(getVendor) gpu::Vendor WeftGpuVendor(uint32_t carrier);
WEFT_IMPORT(createBuffer) void WeftGpuCreateBuffer(uint32_t carrier, Id id, uint32_t bytes, gpu::Usage usage);
WEFT_IMPORT(createPipeline) void WeftGpuCreatePipeline(uint32_t carrier, Id id, const char* wgsl, size_t length);
WEFT_IMPORT(createBindGroup)
void WeftGpuCreateBindGroup(uint32_t carrier, Id id, Id pipeline, const Id* buffers, size_t count);
WEFT_IMPORT(release) void WeftGpuRelease(uint32_t carrier, Id object);
WEFT_IMPORT(write) void WeftGpuWrite(uint32_t carrier, Id buffer, uint32_t offset, const std::byte* from, size_t bytes);
WEFT_IMPORT(submit) void WeftGpuSubmit(uint32_t carrier, const gpu::Command* commands, size_t count);
WEFT_IMPORT(map) void WeftGpuMap(uint32_t carrier, Id staging, uint32_t bytes);
WEFT_IMPORT(read) void WeftGpuRead(uint32_t carrier, Id staging, uint32_t offset, std::byte* to, size_t bytes);
WEFT_IMPORT(unmap) void WeftGpuUnmap(uint32_t carrier, Id staging);
WEFT_IMPORT(isReady) bool WeftGpuIsReady(uint32_t carrier, Id object);
/// Returns the length that it has written.
WEFT_IMPORT(getFailure) size_t WeftGpuFailure(uint32_t carrier, char* to, size_t capacity);

namespace {

static_assert(sizeof(gpu::Command) == 6 * sizeof(uint32_t) && gpu::kMostTimestamps == 4096, "the carrier knows these");

class WebHost final : public gpu::Host {
 public:
  explicit WebHost(uint32_t carrier) : carrier_(carrier) {}

  gpu::Features GetFeatures() const override {
    return {.mostBindingBytes = static_cast<int64_t>(WeftGpuMostBytes(carrier_)),
            .hasTimestamps = WeftGpuHasTimestamps(carrier_),
            .vendor = WeftGpuVendor(carrier_)};
  }

  Id CreateBuffer(uint32_t bytes, gpu::Usage usage) override {
    WeftGpuCreateBuffer(carrier_, NextId(), bytes, usage);
    return lastId_;
  }
  Id CreatePipeline(std::string_view wgsl) override {
    WeftGpuCreatePipeline(carrier_, NextId(), wgsl.data(), wgsl.size());
    return lastId_;
  }
  Id CreateBindGroup(Id pipeline, std::span<const Id> buffers) override {
    WeftGpuCreateBindGroup(carrier_, NextId(), pipeline, buffers.data(), buffers.size());
    return lastId_;
  }
  void Release(Id object) override { WeftGpuRelease(carrier_, object); }

  void Write(Id buffer, uint32_t offset, std::span<const std::byte> bytes) override {
    WeftGpuWrite(carrier_, buffer, offset, bytes.data(), bytes.size());
  }
  void Submit(std::span<const gpu::Command> commands) override {
    WeftGpuSubmit(carrier_, commands.data(), commands.size());
  }
  void Map(Id staging, uint32_t bytes) override { WeftGpuMap(carrier_, staging, bytes); }
  void Read(Id staging, uint32_t offset, std::span<std::byte> to) override {
    WeftGpuRead(carrier_, staging, offset, to.data(), to.size());
  }
  void Unmap(Id staging) override { WeftGpuUnmap(carrier_, staging); }

  bool IsReady(Id object) override { return WeftGpuIsReady(carrier_, object); }
  std::string GetFailure() override {
    std::array<char, 2048> text;  // NOLINT(*-member-init)
    return {text.data(), WeftGpuFailure(carrier_, text.data(), text.size())};
  }

 private:
  Id NextId() { return ++lastId_; }

  uint32_t carrier_;
  Id lastId_ = 0;
};

}  // namespace

std::unique_ptr<gpu::Host> CreateWebHost(uint32_t carrier) { return std::make_unique<WebHost>(carrier); }

}  // namespace weft::js
