#include "formats/onnx/rare/gguf_layouts.h"

#include <cmath>

namespace weft::onnx {
namespace {

using Plane = std::vector<BitPiece>;

/// `count` fields from this byte on. The lowest fields of `run` bytes come first, then their next ones, and so on.
Plane Fields(int count, int first, int bits, int run, int place = 0) {
  const int perByte = 8 / bits;
  Plane plane;
  for (int i = 0; i < count; ++i)
    plane.push_back({first + (i / (run * perByte) * run) + (i % run), i / run % perByte * bits, bits, place});
  return plane;
}

Plane SignedBytes(int count, int first) {
  Plane plane = Fields(count, first, 8, 1);
  for (BitPiece& piece : plane) piece.flipsSign = true;
  return plane;
}

BitPlanes Word(int first, int bytes = 2) {
  BitPlanes planes;
  for (int i = 0; i < bytes; ++i) planes.push_back(Fields(1, first + i, 8, 1, 8 * i));
  return planes;
}

/// A level for each byte.
Reals Levels(double (*levelOf)(int)) {
  Reals levels;
  for (int code = 0; code <= UINT8_MAX; ++code) levels.push_back(levelOf(code));
  return levels;
}

template <int kZero, int kSign = 1>
Reals CountingFrom() {
  return Levels([](int code) -> double { return kSign * (code - kZero); });
}

/// The low or the high half of each of 16 bytes.
Plane Halves(int shift) {
  Plane plane = Fields(16, 0, 8, 1);
  for (BitPiece& piece : plane) piece = {piece.byte, shift, 4};
  return plane;
}

/// The 8 scales of Q4_K and Q5_K, or their 8 minimums. The last 4 have their top bits above the first 4.
BitPlanes SixBits(bool areMinimums) {
  const int first = areMinimums ? 8 : 4;
  BitPlanes planes(2, Plane(8));
  for (int i = 0; i < 4; ++i) {
    const auto early = static_cast<size_t>(i);
    planes[0][early] = {first + i, 0, 6};
    planes[0][early + 4] = {12 + i, areMinimums ? 4 : 0, 4};
    planes[1][early + 4] = {first + i, 6, 2, 4};
  }
  return planes;
}

Plane TernaryDigits() {
  Plane plane;
  const auto add = [&](int first, int bytes, uint32_t limit) {
    for (uint32_t power = 1; power < limit; power *= 3) {
      for (int i = 0; i < bytes; ++i) plane.push_back({.byte = first + i, .bits = 2, .ternaryShift = power});
    }
  };
  add(0, 32, 243);
  add(32, 16, 243);
  add(48, 4, 81);
  return plane;
}

/// Half of an unsigned float8e4m3fn, since the levels are doubled. Its NaN stands for 0.
double ScaleOfNvfp4(int code) {
  const int exponent = (code >> 3) & 15;
  return code == 127 ? 0 : std::ldexp((code & 7) + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 11);
}

}  // namespace

uint32_t BitPiece::Of(uint32_t value) const {
  if (ternaryShift != 0) return (((value * ternaryShift) & UINT8_MAX) * 3) >> 8;
  return (((flipsSign ? value ^ 0x80 : value) >> shift) & ((1U << bits) - 1)) << place;
}

std::optional<GgufLayout> GgufLayout::Of(std::string_view format) {
  using L = GgufLayout;
  const Reals curved = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  const Reals doubledFloat4 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  const auto withMinimums = [](int64_t bytes, BitPlanes codes) {
    return L{bytes,
             std::move(codes),
             0,
             {},
             {Word(0), SixBits(false), CountingFrom<0>()},
             BlockFactor{Word(2), SixBits(true), CountingFrom<0, -1>()}};
  };
  // clang-format off
  if (format == "gguf:q4_0") return L{18, {Fields(32, 2, 4, 16)}, 8, {}, {Word(0)}};
  if (format == "gguf:q4_1") return L{20, {Fields(32, 4, 4, 16)}, 0, {}, {Word(0)}, BlockFactor{Word(2)}};
  if (format == "gguf:q5_0") return L{22, {Fields(32, 6, 4, 16), Fields(32, 2, 1, 1, 4)}, 16, {}, {Word(0)}};
  if (format == "gguf:q5_1") return L{24, {Fields(32, 8, 4, 16), Fields(32, 4, 1, 1, 4)}, 0, {}, {Word(0)}, BlockFactor{Word(2)}};
  if (format == "gguf:q8_0") return L{34, {SignedBytes(32, 2)}, 128, {}, {Word(0)}};
  if (format == "gguf:q8_1") return L{36, {SignedBytes(32, 4)}, 128, {}, {Word(0)}};
  if (format == "gguf:q8_k") return L{292, {SignedBytes(256, 4)}, 128, {}, {Word(0, 4)}};
  if (format == "gguf:q1_0") return L{18, {Fields(128, 2, 1, 1, 1)}, 1, {}, {Word(0)}};
  if (format == "gguf:q2_0") return L{18, {Fields(64, 2, 2, 1)}, 1, {}, {Word(0)}};
  if (format == "gguf:tq1_0") return L{54, {TernaryDigits()}, 1, {}, {Word(52)}};
  if (format == "gguf:tq2_0") return L{66, {Fields(256, 0, 2, 32)}, 1, {}, {Word(64)}};
  if (format == "gguf:q4_k") return withMinimums(144, {Fields(256, 16, 4, 32)});
  if (format == "gguf:q5_k") return withMinimums(176, {Fields(256, 48, 4, 32), Fields(256, 16, 1, 32, 4)});
  if (format == "gguf:iq4_nl") return L{18, {Fields(32, 2, 4, 16)}, 0, curved, {Word(0)}};
  if (format == "gguf:q2_k") {
    return L{84, {Fields(256, 16, 2, 32)}, 0, {}, {Word(80), {Halves(0)}, CountingFrom<0>()},
             BlockFactor{Word(82), {Halves(4)}, CountingFrom<0, -1>()}};
  }
  if (format == "gguf:q3_k") {
    return L{110, {Fields(256, 32, 2, 32), Fields(256, 0, 1, 32, 2)}, 4, {},
             {Word(108), {Fields(16, 96, 4, 8), Fields(16, 104, 2, 4, 4)}, CountingFrom<32>()}};
  }
  if (format == "gguf:q6_k") {
    return L{210, {Fields(256, 0, 4, 64), Fields(256, 128, 2, 32, 4)}, 32, {},
             {Word(208), {SignedBytes(16, 192)}, CountingFrom<128>()}};
  }
  if (format == "gguf:iq4_xs") {
    return L{136, {Fields(256, 8, 4, 16)}, 0, curved,
             {Word(0), {Fields(8, 4, 4, 1), Fields(8, 2, 2, 1, 4)}, CountingFrom<32>()}};
  }
  if (format == "gguf:mxfp4") {
    return L{17, {Fields(32, 1, 4, 16)}, 0, doubledFloat4,
             {{}, Word(0, 1), Levels([](int code) { return std::ldexp(1.0, code - 128); })}};
  }
  if (format == "gguf:nvfp4") return L{36, {Fields(64, 4, 4, 8)}, 0, doubledFloat4, {{}, {Fields(4, 0, 8, 1)}, Levels(ScaleOfNvfp4)}};
  // clang-format on
  return {};
}

}  // namespace weft::onnx
