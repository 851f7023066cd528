// The limits on a model. docs/limits.md says what happens past each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

/// For a model's own file. It is 2 GB in WebAssembly.
inline constexpr int64_t kMaxFileBytes = PTRDIFF_MAX;

inline constexpr size_t kMaxRank = 12;
/// Offsets within a tensor fit in 31 bits. An empty tensor must fit too, with its sizes of 0 taken as 1.
inline constexpr int64_t kMaxTensorBytes = (int64_t{1} << 31) - 4096;

inline constexpr size_t kMaxLayers = 1'000'000;
/// For the inputs of one layer, and for its outputs.
inline constexpr size_t kMaxSlots = 1 << 16;
/// For a list that an input supplies to a descriptor.
inline constexpr size_t kMaxFieldLength = 1 << 16;

/// How deep subgraphs and functions may lie inside one another.
inline constexpr int kMaxSubgraphDepth = 32;
/// A reader may go through a subgraph or function many times. It reads this many operators, and one more for each byte
/// of the file.
inline constexpr int64_t kMaxExpansion = 10'000;

/// For a window's size, stride, dilation and padding. Products of a few can't overflow.
inline constexpr int64_t kMaxWindowValue = 1 << 24;
/// How many times over a Pad may mirror or wrap an axis, at each end.
inline constexpr int64_t kMaxPadRepeats = 1 << 10;

/// A layer on constants is computed while optimizing if its results are at most this many times its inputs, plus the
/// free bytes.
inline constexpr int64_t kMaxFoldingGrowth = 4;
inline constexpr int64_t kFreeFoldingBytes = 1 << 20;
/// All such layers of a network together may do this much work, and so much more for each byte of its constants.
inline constexpr int64_t kMaxFoldingWork = 1 << 26;
inline constexpr int64_t kFoldingWorkPerByte = 64;

}  // namespace weft
