#include "formats/model_receiver.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "formats/armnn/armnn_reader.h"
#include "formats/foreign_files.h"
#include "formats/onnx/onnx_reader.h"
#include "formats/onnx/splitter.h"
#include "formats/tflite/tflite_reader.h"
#include "formats/weft/weft_format.h"

namespace weft {
namespace {

/// Enough to tell the format.
constexpr size_t kStartSize = 12;

void CheckFileSize(int64_t bytes) {
  if (bytes > kMaxFileBytes) Fail(ErrorCode::LimitExceeded, "a file can have at most ", kMaxFileBytes, " bytes");
}

void RefuseTfLiteOptions(const ParseOptions& options) {
  if (options.signature || !options.inputShapes.empty()) {
    Fail(ErrorCode::InvalidArgument, "the options 'signature' and 'inputShapes' are only for TFLite models");
  }
}

/// The first bytes, so that a web page is recognized for what it is.
std::string Preview(std::span<const std::byte> bytes) {
  constexpr size_t kLength = 32;
  std::string text;
  for (const std::byte byte : bytes.first(std::min(bytes.size(), kLength))) {
    const auto character = static_cast<char>(byte);
    text += character >= ' ' && character <= '~' ? character : '.';
  }
  return text;
}

}  // namespace

bool IsReadInPieces(std::span<const std::byte> start) {
  return IsWeft(start) || (IsOnnx(start) && !IsTfLite(start) && DescribeForeignFile(start).empty());
}

Network ReadWholeFile(std::span<const std::byte> bytes, const ParseOptions& options) {
  if (IsTfLite(bytes)) return ReadTfLite(bytes, options);
  const std::string_view foreign = DescribeForeignFile(bytes);
  if (!foreign.empty()) Fail(ErrorCode::InvalidModel, "the file is ", foreign);
  if (!IsArmNn(bytes)) {
    Fail(ErrorCode::InvalidModel, "expected a TFLite, ONNX, Arm NN or .weft model, but got ", bytes.size(),
         " bytes that start with \"", Preview(bytes), "\"");
  }
  RefuseTfLiteOptions(options);
  return ReadArmNn(bytes, options);
}

void ModelReceiver::Begin(FileSize size) {
  CheckFileSize(size.bytes);
  if (size.isSure) files_.own.finalSize = size.bytes;
  // If the file is split after all, its weights take this room. So the heap grows once, or fails before the download.
  files_.structure.Reserve(static_cast<size_t>(size.bytes));
}

void ModelReceiver::Append(std::span<const std::byte> bytes) {
  if (external_ != nullptr) {
    external_->Append(bytes);
    return;
  }
  const size_t kept = files_.structure.Bytes().size();
  CheckFileSize((splitter_ ? files_.own.Size() : static_cast<int64_t>(kept)) + std::ssize(bytes));
  if (!splitter_ && kept < kStartSize) {
    const size_t count = std::min(bytes.size(), kStartSize - kept);
    files_.structure.Append(bytes.first(count));
    bytes = bytes.subspan(count);
    if (kept + count == kStartSize) ChooseFormat();
  }
  if (splitter_) {
    Split(bytes);
  } else {
    files_.structure.Append(bytes);
  }
}

void ModelReceiver::ChooseFormat() {
  const std::span<const std::byte> kept = files_.structure.Bytes();
  if (!IsReadInPieces(kept)) return;
  splitter_ = IsWeft(kept) ? CreateWeftSplitter() : onnx::CreateSplitter();
  read_ = IsWeft(kept) ? ReadWeft : ReadOnnx;
  std::array<std::byte, kStartSize> start{};
  const size_t size = kept.size();
  CopyBytes(start.data(), kept.data(), size);
  files_.structure = {};
  Split(std::span(start).first(size));
}

void ModelReceiver::Split(std::span<const std::byte> bytes) {
  for (;;) {
    while (stretch_.size == 0) stretch_ = splitter_->Next(files_);
    if (bytes.empty()) return;
    const auto piece = bytes.first(static_cast<size_t>(std::min<int64_t>(std::ssize(bytes), stretch_.size)));
    if (stretch_.isStructure) files_.structure.Append(piece);
    files_.own.Append(piece);
    stretch_.size -= std::ssize(piece);
    bytes = bytes.subspan(piece.size());
  }
}

std::vector<std::string> ModelReceiver::EndModel() {
  if (!splitter_ && files_.structure.Bytes().size() < kStartSize) ChooseFormat();
  if (splitter_) splitter_->End(files_);
  std::vector<std::string> locations;
  for (const auto& [location, file] : files_.external) locations.push_back(location);
  return locations;
}

void ModelReceiver::BeginExternal(const std::string& location, FileSize size) {
  external_ = &files_.external[location];
  external_->isGiven = true;
  if (size.isSure) external_->finalSize = size.bytes;
}

Network ModelReceiver::Read(const ParseOptions& options) const {
  if (!splitter_) return ReadWholeFile(files_.structure.Bytes(), options);
  RefuseTfLiteOptions(options);
  return read_(files_, options);
}

}  // namespace weft
