// Model files, which JavaScript streams into the heap so that it never holds a copy of its own.
#include <cstdlib>
#include <map>

#include "base/check.h"
#include "descriptor_values.h"
#include "handles.h"
#include "values.h"
#include "weft/formats.h"

namespace weft::js {
namespace {

Address Reallocate(Address address, double size) {
  if (size > kMaxFileBytes) Fail(ErrorCode::LimitExceeded, "a file can have at most ", kMaxFileBytes, " bytes");
  void* memory = std::realloc(&At<std::byte>(address), static_cast<size_t>(size) + 1);
  if (memory == nullptr) {
    Fail(ErrorCode::OutOfMemory, "out of memory: a file needed ", static_cast<int64_t>(size), " bytes");
  }
  return AddressOf(memory);
}

void Free(Address address) { std::free(&At<std::byte>(address)); }

std::span<const std::byte> BytesOf(const val& file) {
  return {&At<std::byte>(file["address"].as<Address>()), file["size"].as<size_t>()};
}

val ListFilesBeside(const val& file) { return FromStrings(ExternalFilesOf(BytesOf(file))); }

/// The external files are in the order that ListFilesBeside gave.
Address Parse(const val& file, const val& externalFiles, const val& customOperators, const val& choices) {
  std::map<std::string, std::span<const std::byte>> external;
  const std::vector<val> files = ToList(externalFiles, "the external files");
  if (!files.empty()) {
    const std::vector<std::string> locations = ExternalFilesOf(BytesOf(file));
    for (size_t i = 0; i < files.size(); ++i) external[locations.at(i)] = BytesOf(files[i]);
  }
  ParseOptions options{.readExternalFile = [&](const std::string& location) { return external.at(location); }};
  for (const std::string& name : ToKeys(customOperators, "the custom operators")) {
    options.customOperators[name] = ToCustomOperator(customOperators[name]);
  }
  if (!IsNullish(choices["signature"])) options.signature = ToString(choices["signature"], "the option 'signature'");
  for (const std::string& name : ToKeys(choices["inputShapes"], "the option 'inputShapes'")) {
    Shape& shape = options.inputShapes[name];
    for (const val& size : ToList(choices["inputShapes"][name], "a shape in 'inputShapes'")) {
      shape.push_back(ToInteger(size, "a size in 'inputShapes'"));
    }
  }
  return AddressOf(new NetworkHandle{ParseModel(BytesOf(file), options)});
}

}  // namespace

EMSCRIPTEN_BINDINGS(file) {
  Export<Reallocate>("reallocate");
  Export<Free>("free");
  Export<ListFilesBeside>("listExternalFiles");
  Export<Parse>("parse");
}

}  // namespace weft::js
