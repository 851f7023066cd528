#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/custom_operator.h"
#include "weft/network.h"

namespace weft {

struct ParseOptions {
  /// Gives the whole of a file that holds an ONNX model's external data, by its location as the model writes it.
  /// The bytes must stay valid until the next call. It throws if it has no such file.
  std::function<std::span<const std::byte>(const std::string& location)> readExternalFile;
  /// Used for operators that the reader lacks.
  CustomOperators customOperators;
  /// Which signature of a TFLite model to read. The inputs and outputs then have the signature's names.
  std::optional<std::string> signature;
  /// Other shapes than the usual ones for a TFLite model's inputs, by name. Only the dimensions that the file leaves
  /// open may differ, and kOpen leaves one to each run.
  std::map<std::string, Shape> inputShapes;
  /// Makes each variable tensor of a TFLite model an input "past.INDEX" and an output "present.INDEX", to keep as
  /// state.
  bool exposesVariables = false;

  /// Null if there is none.
  std::shared_ptr<const CustomOperator> FindCustomOperator(const std::string& name) const;
};

/// Reads a model in any format, which is told from the bytes. The network keeps no reference to them.
Network ParseModel(std::span<const std::byte> bytes, const ParseOptions& options = {});

/// The locations that ParseModel will ask `readExternalFile` for, each once.
std::vector<std::string> ExternalFilesOf(std::span<const std::byte> bytes);

/// The bytes of a `.weft` file, which ParseModel reads. The same network always gives the same bytes.
std::vector<std::byte> Serialize(const Network& network);

}  // namespace weft
