#pragma once

#include "formats/common/model_files.h"
#include "weft/formats.h"

namespace weft {

/// Raise it whenever a reader of the version before could misread a new file.
inline constexpr uint32_t kWeftVersion = 1;
/// Of the weights in the file, and of each tensor in the weights.
inline constexpr int64_t kWeftAlignment = 64;

bool IsWeft(std::span<const std::byte> bytes);
/// It verifies the FlatBuffer, and keeps that as the structure.
std::unique_ptr<common::Splitter> CreateWeftSplitter();
/// Where the weights start, in a file whose FlatBuffer takes this many bytes with its size.
int64_t WeftWeightsStart(int64_t graphSize);
Network ReadWeft(const common::ModelFiles& files, const ParseOptions& options);

}  // namespace weft
