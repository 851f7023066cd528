// Reading and writing tensors in storage buffers, where they lie just as they do on the host.
//
// Every element is computed as an f32 or an i32, and always in a vector of four. With one lane, all four hold the same
// element, and the compiler drops the three that nothing uses.
#pragma once

#include "codegen/wgsl/shader.h"
#include "weft/tensor.h"

namespace weft::wgsl {

/// How many neighbouring elements a function reads or writes. For four, the index must be a multiple of 4.
enum class Lanes : uint8_t { One = 1, Four = 4 };

inline int64_t CountOf(Lanes lanes) { return static_cast<int64_t>(lanes); }
inline Lanes FourIf(bool isPossible) { return isPossible ? Lanes::Four : Lanes::One; }

/// "vec4f" or "vec4i".
const char* VectorOf(DataType type);

/// A function for four lanes, from the name of that for one.
std::string DefineFourByOne(Shader& shader, DataType type, const std::string& one);

/// `fn halfBits(v: vec4f) -> vec4u`: the bits of the nearest float16.
extern const char* const kHalfBits;

/// One buffer, as a shader uses it. One that is larger than a binding is several pieces, each with a binding.
class Storage {
 public:
  Storage(size_t id, int64_t pieces, int64_t pieceBytes);

  int64_t CountPieces() const { return pieces_; }

  /// `(i: u32) -> u32` for the word at `i`, or `-> vec4u` for the four words at `4 * i`. Offsets are in bytes, and
  /// multiples of 16.
  std::string AddWordReader(Shader& shader, Size offset, Lanes lanes);
  /// `(i: u32) -> vec4`. An int64 saturates.
  std::string AddReader(Shader& shader, int64_t offset, DataType type, Lanes lanes);
  /// `(i: u32, v: vec4)`.
  std::string AddWriter(Shader& shader, DataType type, Lanes lanes);

  /// Call it last, since how the buffer is declared depends on all its uses. Returns a statement that uses each
  /// binding, or WebGPU would leave one that the shader doesn't need out of the layout.
  std::string Declare(Shader& shader, int64_t firstBinding) const;

 private:
  /// A statement that runs `access` on the right piece, with `$array` for it and `at` for the index in it.
  std::string OnPiece(Shader& shader, std::string_view access, int64_t elementBytes) const;

  std::string name_;
  int64_t pieces_;
  int64_t pieceBytes_;
  bool readsWords_ = false;
  bool readsVectors_ = false;
  bool writesBits_ = false;
  bool writesWords_ = false;
  bool writesVectors_ = false;
};

}  // namespace weft::wgsl
