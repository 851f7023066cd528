#include "weft/formats.h"

#include <algorithm>

#include "base/check.h"
#include "formats/armnn/armnn_reader.h"
#include "formats/onnx/onnx_reader.h"
#include "formats/tflite/tflite_reader.h"
#include "formats/weft/weft_format.h"

namespace weft {
namespace {

struct Format {
  bool (*matches)(std::span<const std::byte>);
  Network (*read)(std::span<const std::byte>, const ParseOptions&);
  std::vector<std::string> (*listExternalFiles)(std::span<const std::byte>) = nullptr;
};

/// Arm NN and ONNX have no identifier, so they come last.
const std::initializer_list<Format> kFormats = {
    {IsWeft, ReadWeft}, {IsTfLite, ReadTfLite}, {IsArmNn, ReadArmNn}, {IsOnnx, ReadOnnx, ListExternalFiles}};

/// The first bytes, so that a web page or a Git LFS pointer is recognized for what it is.
std::string Preview(std::span<const std::byte> bytes) {
  constexpr size_t kLength = 32;
  std::string text;
  for (const std::byte byte : bytes.first(std::min(bytes.size(), kLength))) {
    const auto character = static_cast<char>(byte);
    text += character >= ' ' && character <= '~' ? character : '.';
  }
  return text;
}

const Format& FormatOf(std::span<const std::byte> bytes) {
  for (const Format& format : kFormats) {
    if (format.matches(bytes)) return format;
  }
  Fail(ErrorCode::InvalidModel, "expected a TFLite, ONNX, Arm NN or .weft model, but got ", bytes.size(),
       " bytes that start with \"", Preview(bytes), "\"");
}

}  // namespace

std::shared_ptr<const CustomOperator> ParseOptions::FindCustomOperator(const std::string& name) const {
  const auto entry = customOperators.find(name);
  return entry != customOperators.end() ? entry->second : nullptr;
}

Network ParseModel(std::span<const std::byte> bytes, const ParseOptions& options) {
  const Format& format = FormatOf(bytes);
  if (format.read != ReadTfLite && (options.signature || !options.inputShapes.empty())) {
    Fail(ErrorCode::InvalidArgument, "the options 'signature' and 'inputShapes' are only for TFLite models");
  }
  return format.read(bytes, options);
}

std::vector<std::string> ExternalFilesOf(std::span<const std::byte> bytes) {
  const auto list = FormatOf(bytes).listExternalFiles;
  return list != nullptr ? list(bytes) : std::vector<std::string>();
}

}  // namespace weft
