#include "codegen/wgsl/storage.h"

namespace weft::wgsl {
namespace {

using enum DataType;

/// Shifts each element to the top of its word and back, which for a signed type spreads its sign.
constexpr const char* kNarrowOne = R"((i: u32) -> vec4i {
  let top = $word(i / $perWord) << ($spare - i % $perWord * $bits);
  return vec4i(i32($type(top) >> $spare));
})";
constexpr const char* kBytes = R"((i: u32) -> vec4i {
  return vec4i(vec4<$type>(vec4u($word(i / 4u)) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u));
})";
constexpr const char* kShorts = R"((i: u32) -> vec4i {
  let pair = vec2u($word(i / 2u), $word(i / 2u + 1u));
  return vec4i(vec4<$type>(pair.xxyy << vec4u(16u, 0u, 16u, 0u)) >> vec4u(16u));
})";
constexpr const char* kHalfOne = R"((i: u32) -> vec4f {
  return unpack2x16float($word(i / 2u) >> (i % 2u * 16u)).xxxx;
})";
constexpr const char* kHalves = R"((i: u32) -> vec4f {
  return vec4f(unpack2x16float($word(i / 2u)), unpack2x16float($word(i / 2u + 1u)));
})";
constexpr const char* kLongOne = R"((i: u32) -> vec4i {
  let low = i32($word(2u * i));
  let high = i32($word(2u * i + 1u));
  return vec4i(select((high >> 31u) ^ 0x7fffffff, low, high == low >> 31u));
})";

}  // namespace

// pack2x16float may round either way, and gives anything at all for a number that is too large.
const char* const kHalfBits = R"(
fn halfBits(v: vec4f) -> vec4u {
  let bits = bitcast<vec4u>(v);
  let size = bits & vec4u(0x7fffffffu);
  let normal = (size - 0x37fff001u + ((size >> vec4u(13u)) & vec4u(1u))) >> vec4u(13u);
  let finite = select(min(normal, vec4u(0x7c00u)), vec4u(round(abs(v) * 16777216.0)), size < vec4u(0x38800000u));
  return select(finite, vec4u(0x7e00u), size > vec4u(0x7f800000u)) | ((bits >> vec4u(16u)) & vec4u(0x8000u));
}
)";

const char* VectorOf(DataType type) { return IsFloat(type) ? "vec4f" : "vec4i"; }

std::string DefineFourByOne(Shader& shader, DataType type, const std::string& one) {
  return shader.AddFunction(
      "(i: u32) -> $vector { return $vector($one(i).x, $one(i + 1u).x, $one(i + 2u).x, $one(i + 3u).x); }",
      {{"vector", VectorOf(type)}, {"one", one}});
}

Storage::Storage(size_t id, int64_t pieces, int64_t pieceBytes)
    : name_("buffer" + std::to_string(id)), pieces_(pieces), pieceBytes_(pieceBytes) {}

std::string Storage::AddWordReader(Shader& shader, Size offset, Lanes lanes) {
  const bool isOne = lanes == Lanes::One;
  (isOne ? readsWords_ : readsVectors_) = true;
  if (offset.Is(0)) return name_ + (isOne ? "_word" : "_vector");
  return shader.AddFunction(isOne ? "(i: u32) -> u32 { return $name_word($first + i); }"
                                  : "(i: u32) -> vec4u { return $name_vector($first + i); }",
                            {{"name", name_}, {"first", offset / (4 * CountOf(lanes))}});
}

std::string Storage::AddReader(Shader& shader, int64_t offset, DataType type, Lanes lanes) {
  const bool isOne = lanes == Lanes::One;
  const size_t bytes = SizeOf(type);
  if (bytes == 4) {
    return shader.AddFunction(isOne ? "(i: u32) -> $vector { return bitcast<$vector>(vec4u($read(i))); }"
                                    : "(i: u32) -> $vector { return bitcast<$vector>($read(i / 4u)); }",
                              {{"vector", VectorOf(type)}, {"read", AddWordReader(shader, offset, lanes)}});
  }
  const std::string word = AddWordReader(shader, offset, Lanes::One);
  if (type == Float16) return shader.AddFunction(isOne ? kHalfOne : kHalves, {{"word", word}});
  if (bytes == 8) {
    const std::string one = shader.AddFunction(kLongOne, {{"word", word}});
    return isOne ? one : DefineFourByOne(shader, type, one);
  }
  const char* fours = bytes == 1 ? kBytes : kShorts;
  return shader.AddFunction(isOne ? kNarrowOne : fours, {{"word", word},
                                                         {"type", type == Int8 || type == Int16 ? "i32" : "u32"},
                                                         {"perWord", 4 / bytes},
                                                         {"bits", 8 * bytes},
                                                         {"spare", 32 - (8 * bytes)}});
}

std::string Storage::AddWriter(Shader& shader, DataType type, Lanes lanes) {
  const bool isOne = lanes == Lanes::One;
  const size_t bytes = SizeOf(type);
  const char* store = nullptr;
  if (bytes == 8) {
    store = isOne ? "$name_setWord(2u * i, w.x); $name_setWord(2u * i + 1u, u32(v.x >> 31u));"
                  : "for (var k = 0u; k < 8u; k++) { $name_setWord(2u * i + k, u32(v[k / 2u] >> (k % 2u * 31u))); }";
  } else if (bytes == 4) {
    store = isOne ? "$name_setWord(i, w.x);" : "$name_setVector(i / 4u, w);";
  } else if (isOne) {
    store = bytes == 1 ? "$name_setBits(i / 4u, i % 4u * 8u, 0xffu, w.x);"
                       : "$name_setBits(i / 2u, i % 2u * 16u, 0xffffu, w.x);";
  } else {
    store = bytes == 1 ? "$name_setWord(i / 4u, dot(w & vec4u(0xffu), vec4u(1u, 0x100u, 0x10000u, 0x1000000u)));"
                       : "let pair = (w.xz & vec2u(0xffffu)) | (w.yw << vec2u(16u));"
                         "$name_setWord(i / 2u, pair.x); $name_setWord(i / 2u + 1u, pair.y);";
  }
  writesBits_ |= isOne && bytes < 4;
  (bytes == 4 && !isOne ? writesVectors_ : writesWords_) = true;
  if (type == Float16) shader.AddOnce(kHalfBits);
  return shader.AddFunction("(i: u32, v: $vector) { let w = $bits(v); $store }",
                            {{"vector", VectorOf(type)},
                             {"bits", type == Float16 ? "halfBits" : "bitcast<vec4u>"},
                             {"store", shader.Fill(store, {{"name", name_}})}});
}

std::string Storage::OnPiece(Shader& shader, std::string_view access, int64_t elementBytes) const {
  const auto on = [&](int64_t piece) { return shader.Fill(access, {{"array", name_ + "_" + std::to_string(piece)}}); };
  if (pieces_ == 1) return "let at = i; " + on(0);
  const int64_t perPiece = pieceBytes_ / elementBytes;
  std::string code = shader.Fill("let at = i % $count; switch (i / $count) {", {{"count", perPiece}});
  for (int64_t piece = 1; piece < pieces_; ++piece)
    code += shader.Fill(" case $piece: { $access }", {{"piece", piece}, {"access", on(piece)}});
  return code + " default: { " + on(0) + " } }";
}

// Threads may not write different lanes of one vector, so only a buffer that is written in whole vectors has them.
std::string Storage::Declare(Shader& shader, int64_t firstBinding) const {
  const bool hasVectors = !writesWords_ && (readsVectors_ || writesVectors_);
  const char* word = writesBits_ ? "atomic<u32>" : "u32";
  std::string uses;
  for (int64_t piece = 0; piece < pieces_; ++piece) {
    const std::string array = name_ + "_" + std::to_string(piece);
    shader.Add("@group(0) @binding($binding) var<storage, $access> $array: array<$element>;\n",
               {{"binding", firstBinding + piece},
                {"access", writesWords_ || writesVectors_ ? "read_write" : "read"},
                {"array", array},
                {"element", hasVectors ? "vec4u" : word}});
    uses += "_ = &" + array + "; ";
  }
  const auto add = [&](bool isNeeded, const char* text, std::string_view access) {
    if (isNeeded) shader.Add(text, {{"name", name_}, {"access", OnPiece(shader, access, hasVectors ? 16 : 4)}});
  };
  if (hasVectors) {
    add(readsVectors_, "fn $name_vector(i: u32) -> vec4u { $access }\n", "return $array[at];");
    add(readsWords_, "fn $name_word(w: u32) -> u32 { let i = w / 4u; $access }\n", "return $array[at][w % 4u];");
    add(writesVectors_, "fn $name_setVector(i: u32, w: vec4u) { $access }\n", "$array[at] = w;");
    return uses;
  }
  add(readsWords_ || readsVectors_, "fn $name_word(i: u32) -> u32 { $access }\n",
      writesBits_ ? "return atomicLoad(&$array[at]);" : "return $array[at];");
  add(writesWords_, "fn $name_setWord(i: u32, w: u32) { $access }\n",
      writesBits_ ? "atomicStore(&$array[at], w);" : "$array[at] = w;");
  add(writesBits_, "fn $name_setBits(i: u32, shift: u32, mask: u32, w: u32) { $access }\n",
      "atomicAnd(&$array[at], ~(mask << shift)); atomicOr(&$array[at], (w & mask) << shift);");
  add(readsVectors_,
      "fn $name_vector(v: u32) -> vec4u { let i = 4u * v;"
      " return vec4u($name_word(i), $name_word(i + 1u), $name_word(i + 2u), $name_word(i + 3u)); }\n",
      "");
  add(writesVectors_,
      "fn $name_setVector(i: u32, w: vec4u) { for (var k = 0u; k < 4u; k++) { $name_setWord(4u * i + k, w[k]); } }\n",
      "");
  return uses;
}

}  // namespace weft::wgsl
