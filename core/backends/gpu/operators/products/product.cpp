#include "backends/gpu/operators/products/product.h"

#include <algorithm>

#include "backends/gpu/operators/products/sides.h"
#include "backends/gpu/operators/products/tile_loops.h"
#include "base/shape.h"
#include "fusion/chain.h"

namespace weft::gpu {
namespace {

constexpr const char* kBlockAcross = R"((a: $vector, b: $vector, c: $vector, d: $vector) -> array<$vector, 4> {
  return array(a, b, c, d);
})";
/// Lanes are registers of their own, so this takes no time.
constexpr const char* kBlockTransposed = R"((a: $vector, b: $vector, c: $vector, d: $vector) -> array<$vector, 4> {
  return array(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y), vec4(a.z, b.z, c.z, d.z), vec4(a.w, b.w, c.w, d.w));
})";
constexpr const char* kMultiplyAdd = R"((sum: $vector, a: $vector, b: array<$vector, 4>) -> $vector {
  return sum + a.x * b[0] + a.y * b[1] + a.z * b[2] + a.w * b[3];
})";
constexpr const char* kMultiplyAddUnlessMarked = R"((sum: vec4f, a: vec4f, b: array<vec4f, 4>) -> vec4f {
  let counts = bitcast<vec4u>(a) != vec4u(0x80000000u);
  var total = select(sum, sum + a.x * b[0], counts.x);
  total = select(total, total + a.y * b[1], counts.y);
  total = select(total, total + a.z * b[2], counts.z);
  return select(total, total + a.w * b[3], counts.w);
})";

constexpr const char* kStore = R"((batch: u32, row: u32, quad: u32, sums: $vector) {
  let first = $locate(batch, row);
  let at = first + 4u * quad;
  if (!$overhangs | ((row < $rows) & (4u * quad < $columns) & (first != 0xffffffffu))) { $store }
})";
constexpr const char* kStoreVector = "$write(at, sums + $bias(at));";
constexpr const char* kStoreElements = R"(
    for (var lane = 0u; lane < min($columns - 4u * quad, 4u); lane++) {
      $write(at + lane, sums[lane] + $bias(at + lane));
    }
)";

/// An open size may be far larger later than it is at first.
constexpr int64_t kLeastOpenSize = 64;
/// A depthwise convolution of 3 by 3, which is what fusion most often asks about.
constexpr int64_t kUsualFormulaCost = 18;

/// Its slot, if it has one value for each column.
std::optional<size_t> FindColumnBias(const Operation& operation) {
  if (operation.descriptor.Type() == LayerType::BlockMatMul) return operation.Has(4) ? std::optional(4) : std::nullopt;
  return fusion::HasColumnBias(operation) ? std::optional(2) : std::nullopt;
}

/// `(batch: u32, quad: u32) -> vec4`. Sums start from the bias, so that nothing waits for it at the end.
std::string DefineStart(Kernel& kernel, const Operation& operation, const Product& product) {
  const char* vector = VectorOf(operation.Output().info.type);
  const std::optional<size_t> slot = FindColumnBias(operation);
  if (!slot)
    return kernel.AddFunction("(batch: u32, quad: u32) -> $vector { return $vector(); }", {{"vector", vector}});
  const std::string start =
      kernel.Fill("i % $groups * $columns", {{"groups", product.groups}, {"columns", product.columns}});
  const Side bias = DefineAcross(kernel, operation.Input(*slot), {product.columns, 1, 1, 0, start});
  return kernel.AddFunction("(batch: u32, quad: u32) -> $vector { return $load($locate(batch, 4u * quad), 0u); }",
                            {{"vector", vector}, {"load", bias.load}, {"locate", bias.locate}});
}

std::string DefineStore(Kernel& kernel, const Operation& operation, const Product& product, const ProductCode& code,
                        const Tiling& tiling) {
  const Tensor& output = operation.Output();
  const Lanes lanes = FourIf(product.columns.IsMultipleOf(4));
  const LayerType type = operation.descriptor.Type();
  const char* vector = VectorOf(output.info.type);
  const std::string bias = type != LayerType::BlockMatMul && operation.Has(2) && !fusion::HasColumnBias(operation)
                               ? kernel.BroadcastReader(operation.Input(2), kernel.SizesOf(output), lanes)
                               : kernel.AddFunction("(i: u32) -> $vector { return $vector(); }", {{"vector", vector}});
  const std::string store =
      kernel.Fill(lanes == Lanes::Four ? kStoreVector : kStoreElements,
                  {{"write", kernel.Writer(output, lanes)}, {"bias", bias}, {"columns", product.columns}});
  const bool overhangs = type == LayerType::TransposeConvolution || !product.rows.IsMultipleOf(tiling.GroupRows()) ||
                         !product.columns.IsMultipleOf(int64_t{4} * tiling.GroupQuads());
  return kernel.AddFunction(kStore, {{"vector", vector},
                                     {"locate", code.locateResult},
                                     {"overhangs", overhangs},
                                     {"rows", product.rows},
                                     {"columns", product.columns},
                                     {"store", store}});
}

ProductSizes SizesFor(const Product& product, int64_t batch, int64_t rows, int64_t depth, int64_t columns) {
  return {.batch = batch,
          .rows = rows,
          .depthQuads = DivideRoundingUp(depth, 4),
          .columnQuads = DivideRoundingUp(columns, 4),
          .inputCost = product.inputCost,
          .weightCost = product.weightCost,
          .wideQuads = product.wideQuads,
          .areWeightsAcross = product.areWeightsAcross};
}

void DispatchTiles(Planner& planner, const Operation& operation, const Product& product, const ProductSizes& sizes,
                   Size batch, const std::function<ProductCode(Kernel&, int)>& define) {
  const Tiling tiling = ChooseTiling(sizes);
  const TileLayout layout(tiling, sizes);
  const Size rowTiles = DivideRoundingUp(product.rows, tiling.GroupRows());
  const Size columnTiles = DivideRoundingUp(product.columns, 4 * tiling.GroupQuads());
  planner.Dispatch({batch * rowTiles * columnTiles, layout.threads}, [&](Kernel& kernel) {
    const ProductCode code = define(kernel, layout.stepQuads);
    const char* vector = VectorOf(operation.Output().info.type);
    const bool hasParts = !IsFloat(operation.InputType()) && planner.AllowsShortcut(operation);
    const char* factors = hasParts ? "vec4f" : vector;
    const auto add = [&](const char* text) { return kernel.AddFunction(text, {{"vector", factors}}); };
    const TileFunctions functions{.start = DefineStart(kernel, operation, product),
                                  .unpack = code.weights.unpack.empty()
                                                ? add("(w: $vector, quad: u32) -> $vector { return w; }")
                                                : code.weights.unpack,
                                  .block = add(sizes.areWeightsAcross ? kBlockAcross : kBlockTransposed),
                                  .multiplyAdd = add(code.marksPadding ? kMultiplyAddUnlessMarked : kMultiplyAdd),
                                  .store = DefineStore(kernel, operation, product, code, tiling)};
    AddTileLoops(kernel, {product, sizes, tiling, rowTiles, columnTiles, vector, hasParts}, code, functions);
  });
}

}  // namespace

void PlanProduct(Planner& planner, const Operation& operation, const Product& product,
                 const std::function<ProductCode(Kernel&, int)>& define) {
  const auto typical = [&](Size size) {
    return size.IsFixed() ? std::max<int64_t>(size.Now(), 1) : std::max(planner.AtFirst(size), kLeastOpenSize);
  };
  const int64_t batch = std::max<int64_t>(planner.AtFirst(product.batch), 1);
  const int64_t rows = typical(product.rows);
  const int64_t depth = typical(product.depth);
  ProductSizes sizes = SizesFor(product, batch, rows, depth, typical(product.columns));
  sizes.vendor = planner.GetFeatures().vendor;
  sizes.inputCost *= planner.CountLoads(operation.Input(0));
  sizes.weightCost *= planner.CountLoads(operation.Input(1));
  if (!product.mayHaveOneRow) return DispatchTiles(planner, operation, product, sizes, product.batch, define);
  const bool isFew = product.rows.Now() <= kMostSingleRows;
  DispatchTiles(planner, operation, product, sizes, product.batch.ZeroIf(isFew), define);
  sizes.rows = 1;
  DispatchTiles(planner, operation, product, sizes, product.batch.ZeroIf(!isFew), define);
}

double CountProductReads(const Product& product, size_t slot) {
  if (slot > 1) return static_cast<double>(product.rows.Now());
  ProductSizes sizes =
      SizesFor(product, product.batch.Now(), product.rows.Now(), product.depth.Now(), product.columns.Now());
  (slot == 0 ? sizes.inputCost : sizes.weightCost) *= kUsualFormulaCost;
  const Tiling tiling = ChooseTiling(sizes);
  const int64_t columnsAtOnce = tiling.staging == Staging::None ? tiling.columnQuads : tiling.GroupQuads();
  const int64_t rowsAtOnce = tiling.staging == Staging::Both ? tiling.GroupRows() : tiling.rows;
  return static_cast<double>(slot == 0 ? DivideRoundingUp(sizes.columnQuads, columnsAtOnce)
                                       : DivideRoundingUp(sizes.rows, rowsAtOnce));
}

Sizes GuessSizes(const Tensor& tensor) {
  const Shape& shape = tensor.info.shape;
  Sizes sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    sizes.push_back(Size::FixedIf(shape[axis] != kOpen, static_cast<int64_t>(GuessVolume(shape, axis, axis + 1))));
  return sizes;
}

}  // namespace weft::gpu
