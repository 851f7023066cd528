// TensorFlow's features of speech, as keyword spotters have them. LiteRT has these two custom operators built in.
#include <bit>
#include <cmath>
#include <numbers>

#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft::tflite {
namespace {

using std::numbers::pi;

template <class Function>
Value Tabulate(const Node& node, int64_t rows, int64_t columns, const Function& function) {
  node.file->expansion.ChargeBytes(static_cast<size_t>(rows), static_cast<size_t>(columns) * sizeof(double));
  Reals values;
  for (Indexer at({rows, columns}); at; ++at)
    values.push_back(function(static_cast<double>(at[0]), static_cast<double>(at[1])));
  return node.Constant(MakeTensor({.shape = {rows, columns}}, values));
}

/// From [samples, channels] to [channels, frames, frequencies].
Value Spectrogram(const Node& node) {
  const CustomOptions options(node);
  const int64_t size = options.Size("window_size");
  const int64_t stride = options.Size("stride");
  Require(node.InputRank() == 2 && size >= 2, "the input must be a matrix, and a window at least 2 samples");
  Value frames = node.Over(node.Plus(node.Size(node.Input(), 0), stride - size), stride);
  Value starts = node.Times(node.Count(node.Binary(BinaryOperation::Maximum, frames, 0)), stride);
  Value samples =
      node.Gather(node.Transpose(node.Input(), {1, 0}), node.Plus(node.Unsqueeze(starts, 1), node.Count(size)), 1);
  Value hann = Tabulate(
      node, 1, size, [&](double, double i) { return 0.5 - (0.5 * std::cos(2 * pi * i / static_cast<double>(size))); });
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  Value spectrum =
      node.Add(FourierDescriptor{.length = length, .oneSided = true}, node.Unsqueeze(node.Times(samples, hann), -1));
  Value power = node.Reduce(ReduceOperation::Sum, node.Unary(UnaryOperation::Square, spectrum), {-1}, false);
  return options.Number("magnitude_squared", 0) != 0 ? power : node.Unary(UnaryOperation::Sqrt, power);
}

double ToMel(double hertz) { return 1127 * std::log1p(hertz / 700); }

/// From squared magnitudes to the cosine transform of the logarithms of triangular bands.
Value Mfcc(const Node& node) {
  constexpr double kFloor = 1e-12;
  const CustomOptions options(node);
  // LiteRT reads them as whole numbers.
  const double lowest = std::trunc(options.Number("lower_frequency_limit"));
  const double highest = std::trunc(options.Number("upper_frequency_limit"));
  const int64_t bands = options.Size("filterbank_channel_count");
  const int64_t coefficients = options.Size("dct_coefficient_count");
  const int64_t bins = SizeAt(node.Input(), -1);
  const auto rate = static_cast<double>(node.InputInts(1, 1)[0]);
  Require(bins >= 2 && lowest >= 0 && lowest < highest && highest <= rate / 2 && coefficients <= bands,
          "its frequencies must rise to at most half the rate, with no more coefficients than bands");
  const double binWidth = rate / 2 / static_cast<double>(bins - 1);
  const double bandWidth = (ToMel(highest) - ToMel(lowest)) / static_cast<double>(bands + 1);
  Value triangles = Tabulate(node, bins, bands, [&](double bin, double band) {
    if (bin < std::floor((lowest / binWidth) + 1.5) || bin > highest / binWidth) return 0.0;
    return std::max(1 - std::abs(((ToMel(bin * binWidth) - ToMel(lowest)) / bandWidth) - band - 1), 0.0);
  });
  const auto count = static_cast<double>(bands);
  Value cosines = Tabulate(node, bands, coefficients, [&](double band, double i) {
    return std::sqrt(2 / count) * std::cos(pi / count * i * (band + 0.5));
  });
  Value energies = node.Add(MatMulDescriptor{}, node.Unary(UnaryOperation::Sqrt, node.Input()), triangles);
  return node.Add(MatMulDescriptor{},
                  node.Unary(UnaryOperation::Log, node.Binary(BinaryOperation::Maximum, energies, kFloor)), cosines);
}

constexpr Lowering kLowerings[] = {{"AudioSpectrogram", Spectrogram}, {"Mfcc", Mfcc}};

}  // namespace

std::span<const Lowering> AudioLowerings() { return kLowerings; }

}  // namespace weft::tflite
