// RoiAlign. Each element of the result goes through the samples of its bin.
#include "layers/roi_align.h"

#include "backends/gpu/operator.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

/// Of one bin along an axis: where it starts, its span, how many samples it has, and how many of them are skipped.
/// A GPU's quotient is not exact, so products settle the number of samples.
constexpr const char* kBin = R"((edge: u32, bin: u32, bins: f32) -> vec4f {
  let edges = vec4f($boxes(edge).x, $boxes(edge + 2u).x, 0, 0) * $scale - $shift;
  let length = select(m_max(vec4f(edges.y - edges.x), vec4f(1)).x, edges.y - edges.x, $shift > 0);
  let span = length / bins;
  let start = edges.x + f32(bin) * span;
  let guess = round(span);
  let samples = select(guess + f32(length > guess * bins), f32($samples), $samples > 0u);
  let skipped = select(max(min(floor(-$margin - start), samples - 1), 0), 0, $samples > 0u);
  return select(vec4f(), vec4f(start, span, samples, skipped), all(m_isFinite(vec4f(edges.x, length, 0, 0))));
})";

/// The two pixels around a sample, and their weights.
constexpr const char* kSample = R"((bin: vec4f, sample: u32, size: f32) -> vec4f {
  let place = bin.x + (bin.w + f32(sample) + 0.5) * bin.y / bin.z;
  let isInside = (place >= -1) & (size >= place);
  let clamped = select(0, clamp(place, 0, size - 1), isInside);
  let center = select(clamped, round(clamped), $nearest);
  let before = floor(center);
  return vec4f(before, min(before + 1, size - 1), select(0, 1 - (center - before), isInside), center - before);
})";

constexpr const char* kPool = R"((i: u32) -> vec4f {
  var result = vec4f();
  if (i < $count) {
    let pixel = i / $channels;
    let box = pixel / ($binsDown * $binsAcross);
    let image = $resolve($images(box).x, $batch);
    let rows = $bin(4u * box + 1u, pixel / $binsAcross % $binsDown, f32($binsDown));
    let columns = $bin(4u * box, pixel % $binsAcross, f32($binsAcross));
    let counts = min(vec2u(max(vec2f(rows.z - rows.w, columns.z - columns.w), vec2f())), vec2u($mostDown, $mostAcross));
    for (var y = 0u; y < counts.x; y++) {
      let row = $sample(rows, y, f32($height));
      for (var x = 0u; x < counts.y; x++) {
        let column = $sample(columns, x, f32($width));
        for (var corner = 0u; corner < $corners; corner++) {
          let weight = row[2u + corner / 2u] * column[2u + corner % 2u];
          let place = (image * $height + u32(row[corner / 2u])) * $width + u32(column[corner % 2u]);
          let term = weight * $read(place * $channels + i % $channels);
          let largest = select(m_max(result, term), term, y + x + corner == 0u);
          result = select(select(result, result + term / rows.z / columns.z, weight != 0), largest, $isMax);
        }
      }
    }
  }
  return result;
})";

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& align = operation.As<RoiAlignDescriptor>();
  const Sizes input = kernel.SizesOf(operation.Input());
  if (!input[3].IsMultipleOf(CountOf(lanes))) return {};
  wgsl::AddMathsFor(kernel, kBin);
  wgsl::AddMathsFor(kernel, kPool);
  const std::string bin = kernel.AddFunction(kBin, {{"boxes", kernel.Reader(operation.Input(1), Lanes::One)},
                                                    {"scale", static_cast<float>(align.scale)},
                                                    {"shift", align.halfPixel ? 0.5F : 0},
                                                    {"samples", align.samples},
                                                    {"margin", float{kRoiMargin}}});
  const auto mostSamples = [&](size_t axis) {
    return align.samples > 0 ? align.samples : input[axis] + (3 * kRoiMargin);
  };
  return kernel.AddFunction(kPool, {{"count", Volume(kernel.SizesOf(operation.Output()))},
                                    {"batch", input[0]},
                                    {"height", input[1]},
                                    {"width", input[2]},
                                    {"channels", input[3]},
                                    {"binsDown", align.height},
                                    {"binsAcross", align.width},
                                    {"mostDown", mostSamples(1)},
                                    {"mostAcross", mostSamples(2)},
                                    {"corners", align.nearest ? 1 : 4},
                                    {"isMax", align.function == PoolingFunction::Max},
                                    {"bin", bin},
                                    {"sample", kernel.AddFunction(kSample, {{"nearest", align.nearest}})},
                                    {"resolve", kernel.IndexResolver(operation, /*countsFromEnd=*/false)},
                                    {"images", kernel.Reader(operation.Input(2), Lanes::One)},
                                    {"read", kernel.Reader(operation.Input(), lanes)}});
}

}  // namespace

// Boxes overlap and take many samples, so it is never worth working out an input or a result twice.
extern const Operator kRoiAlignOperator = {
    .supports = [](const Operation& operation) { return operation.InputType(2) != DataType::Uint32; },
    .define = Define,
    .countReads = [](const Operation&, size_t) { return kNeedsBuffer; },
    .countSteps = [](const Operation&) { return 100.0; },
    .extraBindings = 1};

}  // namespace weft::gpu
