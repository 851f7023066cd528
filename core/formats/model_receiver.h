#pragma once

#include "formats/common/model_files.h"
#include "weft/formats.h"

namespace weft {

/// Reads a model in any format from files that arrive in pieces of any size, as downloads do.
/// First comes the model's own file: Begin, Append, and EndModel. Then, for each file that this names, BeginExternal
/// and Append. Then Read. After a failure it can only be destroyed.
class ModelReceiver {
 public:
  struct FileSize {
    int64_t bytes = 0;
    /// False if the size is only a guess, such as a server's.
    bool isSure = false;
  };

  void Begin(FileSize size);
  void Append(std::span<const std::byte> bytes);
  /// Returns the locations of the model's external data.
  std::vector<std::string> EndModel();
  void BeginExternal(const std::string& location, FileSize size);
  /// The network shares the weights, so destroy the receiver before loading it.
  Network Read(const ParseOptions& options) const;

 private:
  void ChooseFormat();
  void Split(std::span<const std::byte> bytes);

  common::ModelFiles files_;
  /// Null until the first bytes have told the format, and for a format that is kept whole.
  std::unique_ptr<common::Splitter> splitter_;
  Network (*read_)(const common::ModelFiles&, const ParseOptions&) = nullptr;
  /// What is left of the present one.
  common::Splitter::Stretch stretch_;
  /// Null while the model's own file arrives.
  common::WeightFile* external_ = nullptr;
};

/// Whether a file that starts with these bytes has its weights set apart as it arrives.
bool IsReadInPieces(std::span<const std::byte> start);

/// For the other formats, which refer back and forth and so need their whole file at once.
Network ReadWholeFile(std::span<const std::byte> bytes, const ParseOptions& options);

}  // namespace weft
