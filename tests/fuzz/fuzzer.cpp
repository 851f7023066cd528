// A libFuzzer target for each reader. `--reader=NAME` chooses one. With `--mutants`, each file is followed by a fixed
// few changed copies, which owe nothing to coverage: that depends on addresses, and so differs from run to run.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#include "exercise.h"
#include "formats/armnn/armnn_reader.h"
#include "formats/onnx/onnx_reader.h"
#include "formats/tflite/tflite_reader.h"
#include "formats/weft/weft_format.h"
#include "mutators.h"

namespace weft::fuzz {
namespace {

struct Target {
  std::string_view flag;
  bool (*matches)(std::span<const std::byte>);
  void (*mutate)(std::string&, Dice&);
};

constexpr std::array<Target, 4> kTargets = {{{"--reader=armnn", IsArmNn, MutateNumber},
                                             {"--reader=onnx", IsOnnx, MutateMessage},
                                             {"--reader=tflite", IsTfLite, MutateNumber},
                                             {"--reader=weft", IsWeft, MutateNetwork}}};

struct Settings {
  const Target* target = nullptr;
  unsigned mutants = 0;
};

Settings& Chosen() {
  static Settings settings;
  return settings;
}

void Load(std::span<const std::byte> bytes) {
  static constexpr std::array<std::byte, 256> kExternalData{};
  if (!Chosen().target->matches(bytes)) return;
  const std::vector<std::string> files = ExternalFilesOf(bytes);
  size_t variant = 0;
  for (const std::byte byte : bytes) variant += static_cast<size_t>(byte);
  const auto readFile = [&](const std::string& file) {
    if (std::ranges::count(files, file) == 0) throw std::logic_error("a file that was not listed is read");
    return std::span(kExternalData);
  };
  const ParseOptions options{.readExternalFile = readFile, .exposesVariables = variant % 11 < 5};
  Exercise(ParseModel(bytes, options), variant);
}

}  // namespace
}  // namespace weft::fuzz

// NOLINTBEGIN: the names are those that libFuzzer and the sanitizers look for.

// Like a small device, the process has no large blocks to give. The sanitizer's own `new` would abort then.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:malloc_context_size=2:quarantine_size_mb=64";
}
void* operator new(size_t size) {
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace weft::fuzz;
  for (const char* argument : std::span(*arguments, static_cast<size_t>(*count))) {
    for (const Target& target : kTargets) {
      if (target.flag == argument) Chosen().target = &target;
    }
    if (std::string_view(argument) == "--mutants") Chosen().mutants = 6;
  }
  if (Chosen().target == nullptr) throw std::invalid_argument("--reader must be armnn, onnx, tflite or weft");
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  weft::fuzz::Dice dice(seed);
  if (dice.Below(5) == 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string bytes(reinterpret_cast<const char*>(data), size);
  weft::fuzz::Chosen().target->mutate(bytes, dice);
  if (bytes.empty() || bytes.size() > capacity) return size;
  std::memcpy(data, bytes.data(), bytes.size());
  return bytes.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weft::fuzz;
  AllowCodedErrors([&] { Load(std::as_bytes(std::span(data, size))); });
  for (unsigned i = 0; i < Chosen().mutants; ++i) {
    Dice dice((static_cast<unsigned>(size) * Chosen().mutants) + i);
    std::string bytes(reinterpret_cast<const char*>(data), size);
    Chosen().target->mutate(bytes, dice);
    AllowCodedErrors([&] { Load(std::as_bytes(std::span(bytes))); });
  }
  return 0;
}

// NOLINTEND
