#include "weft/formats.h"

#include "formats/model_receiver.h"

namespace weft {
namespace {

/// Returns the locations of its external data.
std::vector<std::string> ReceiveModel(ModelReceiver& receiver, std::span<const std::byte> bytes) {
  receiver.Begin({std::ssize(bytes), true});
  receiver.Append(bytes);
  return receiver.EndModel();
}

}  // namespace

std::shared_ptr<const CustomOperator> ParseOptions::FindCustomOperator(const std::string& name) const {
  const auto entry = customOperators.find(name);
  return entry != customOperators.end() ? entry->second : nullptr;
}

Network ParseModel(std::span<const std::byte> bytes, const ParseOptions& options) {
  if (!IsReadInPieces(bytes)) return ReadWholeFile(bytes, options);
  ModelReceiver receiver;
  for (const std::string& location : ReceiveModel(receiver, bytes)) {
    if (!options.readExternalFile) break;
    const std::span<const std::byte> file = options.readExternalFile(location);
    receiver.BeginExternal(location, {std::ssize(file), true});
    receiver.Append(file);
  }
  return receiver.Read(options);
}

std::vector<std::string> ExternalFilesOf(std::span<const std::byte> bytes) {
  if (!IsReadInPieces(bytes)) return {};
  ModelReceiver receiver;
  return ReceiveModel(receiver, bytes);
}

}  // namespace weft
