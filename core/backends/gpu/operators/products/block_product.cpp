// BlockMatMul. Its weights stay packed, and are widened in registers or on their way into workgroup memory.
#include "backends/gpu/operators/products/sides.h"

namespace weft::gpu {
namespace {

constexpr const char* kPacked = "struct Packed { words: vec4u, scale: f32, zeroPoint: f32 }\n";

constexpr const char* kLocate = "(batch: u32, line: u32) -> u32 { return min(line, $columns - 1u) * $blocks; }";
/// A step that is less than a word is shifted to the bottom of it.
constexpr const char* kLoad = R"((firstBlock: u32, step: u32) -> Packed {
  let at = firstBlock * $blockSteps + step;
  let block = firstBlock + step / $blockSteps;
  let words = vec4u($words(at / $wordSteps)) >> vec4u(at % $wordSteps * (32u / $wordSteps));
  return Packed(words, $scale(block).x, $zeroPoint);
})";
constexpr const char* kUnpack = R"((packed: Packed, quad: u32) -> vec4f {
  let shifts = (vec4u(0u, 1u, 2u, 3u) + 4u * quad) * $bits % 32u;
  let w = (vec4u(packed.words[quad * $bits / 8u]) >> shifts) & vec4u((1u << $bits) - 1u);
  return $levels * packed.scale;
})";

/// A step is a vector where the blocks and the depth allow. One of 2-bit weights would make too long a shader.
int64_t CountWideQuads(const BlockMatMulDescriptor& blocks, Size depth) {
  const int64_t vectorQuads = 32 / blocks.bits;
  for (const int64_t quads : {blocks.bits > 2 ? vectorQuads : vectorQuads / 4, vectorQuads / 4}) {
    if (blocks.blockSize % (4 * quads) == 0 && depth.IsMultipleOf(4 * quads)) return quads;
  }
  return 1;
}

Product ProductOf(const Operation& operation, const Sizes& input) {
  const Size rows = Volume(input, 0, input.size() - 1);
  return {.batch = 1,
          .rows = rows,
          .depth = input.back(),
          .columns = operation.InputShape(1)[0],
          .inputCost = input.back().IsMultipleOf(4) ? 1 : 4,
          .weightCost = 3,
          .wideQuads = CountWideQuads(operation.As<BlockMatMulDescriptor>(), input.back()),
          .mayHaveOneRow = MayBeFew(rows)};
}

std::string DefineLevels(Kernel& kernel, const Reals& levels) {
  if (levels.empty()) return "(vec4f(w) - packed.zeroPoint)";
  std::string list;
  for (const double level : levels) list += kernel.Fill("$level, ", {{"level", static_cast<float>(level)}});
  const std::string level =
      kernel.AddFunction("(i: u32) -> f32 { return array<f32, 16>($list)[i]; }", {{"list", list}});
  return kernel.Fill("vec4f($level(w.x), $level(w.y), $level(w.z), $level(w.w))", {{"level", level}});
}

Side DefineBlocks(Kernel& kernel, const Operation& operation, int64_t stepQuads) {
  const auto& blocks = operation.As<BlockMatMulDescriptor>();
  const Shape& shape = operation.InputShape(1);
  const int64_t stepBits = 4 * stepQuads * blocks.bits;
  kernel.Add(kPacked);
  const std::string zeroPoint = operation.Has(3) ? "f32(" + kernel.Reader(operation.Input(3), Lanes::One) + "(block).x)"
                                                 : std::to_string(1 << (blocks.bits - 1));
  Side side{kernel.AddFunction(kLocate, {{"columns", shape[0]}, {"blocks", shape[1]}}),
            kernel.AddFunction(kLoad, {{"blockSteps", blocks.blockSize / (4 * stepQuads)},
                                       {"wordSteps", std::max<int64_t>(32 / stepBits, 1)},
                                       {"words", kernel.WordReader(operation.Input(1), FourIf(stepBits > 32))},
                                       {"scale", kernel.Reader(operation.Input(2), Lanes::One)},
                                       {"zeroPoint", zeroPoint}}),
            kernel.AddFunction(kUnpack, {{"bits", blocks.bits}, {"levels", DefineLevels(kernel, blocks.levels)}})};
  if (stepQuads > 1) return side;
  return {side.locate,
          kernel.AddFunction("(place: u32, quad: u32) -> vec4f { return $unpack($load(place, quad), 0u); }",
                             {{"load", side.load}, {"unpack", side.unpack}})};
}

void Plan(Planner& planner, const Operation& operation) {
  const Product product = ProductOf(operation, planner.SizesOf(operation.Input()));
  PlanProduct(planner, operation, product, [&](Kernel& kernel, int stepQuads) {
    return ProductCode{
        .input = DefineAlong(kernel, operation.Input(), {product.rows, product.depth, product.depth, 1, "0u"}),
        .weights = DefineBlocks(kernel, operation, stepQuads),
        .locateResult = DefineDenseResults(kernel, product)};
  });
}

double CountReads(const Operation& operation, size_t slot) {
  return slot == 0 ? CountProductReads(ProductOf(operation, GuessSizes(operation.Input())), 0) : kNeedsBuffer;
}

}  // namespace

extern const Operator kBlockProductOperator = {
    .supports = [](const Operation&) { return true; }, .plan = Plan, .countReads = CountReads};

}  // namespace weft::gpu
