#include "backends/gpu/operators/products/product.h"

#include <algorithm>

#include "backends/gpu/operators/products/sides.h"
#include "base/shape.h"
#include "fusion/chain.h"

namespace weft::gpu {
namespace {

// Arrays that are indexed in a loop may not stay in registers, so these templates are unrolled. A line with a mark is
// repeated, with a number in its place: # for each of a thread's rows, ^ for each of its quads of columns, ~ for each
// of the four lines in one, and ? for each quad of a step or load of a stage.

constexpr const char* kStart = R"(
  let tileIndex = group % ($rowTiles * $columnTiles);
  let batch = select(group / ($rowTiles * $columnTiles), 0u, $isAlone);
  let firstRow = select(tileIndex / $columnTiles, tileIndex % $rowTiles, $rowsGoFirst) * $groupRows;
  let firstQuad = select(tileIndex % $columnTiles, tileIndex / $rowTiles, $rowsGoFirst) * $groupQuads;
  let x = thread / $near % $columnThreads;
  let y = thread / ($near * $columnThreads) % $rowThreads;
  let slice = thread / ($near * $columnThreads * $rowThreads) * $near + thread % $near;
  $fixed quads = ($depth + 3u) / 4u;
  $fixed stages = (quads + $stageQuads - 1u) / $stageQuads;
  let start^ = select($vector(), $start(batch, firstQuad + x + ^u * $columnThreads), slice == 0u);
  var sum#_^ = start^;
)";

constexpr const char* kLocateRows = "  let row# = $locateInput(batch, firstRow + y + #u * $rowThreads);\n";
constexpr const char* kLocateColumns =
    "  let column^_~ = $locateWeights(batch, 4u * (firstQuad + x + ^u * $columnThreads) + ~u);\n";

/// Neighbouring threads load neighbouring vectors. The brackets show a compiler which loads share a quad.
constexpr const char* kLocateInputLoads = R"(
  let inputQuad? = (thread + (?u * $threads) % $stageQuads) % $stageQuads;
  let inputLine? = (thread + ?u * $threads) / $stageQuads;
  let inputPlace? = $locateInput(batch, firstRow + inputLine?);
)";
/// The four lines of a quad of columns are kept apart, so that neighbouring threads read neighbouring vectors too.
constexpr const char* kLocateWeightLoads = R"(
  let weightQuad? = select((thread + ?u * $threads) % $stageQuads, (thread + ?u * $threads) / (4u * $groupQuads), $isAcross);
  let weightLine? = select((thread + ?u * $threads) / $stageQuads, (thread + ?u * $threads) % (4u * $groupQuads), $isAcross);
  let weightPlace? = $locateWeights(batch, 4u * (firstQuad + weightLine? % $groupQuads) + weightLine? / $groupQuads);
)";

/// A stage's loads are started before the stage before it is multiplied, so that nothing waits for them.
constexpr const char* kStageStart = R"(
  for (var stage = 0u; stage < stages + 1u; stage++) {
    let next = stage * $stageQuads;
)";
/// In these two, ` stands for the side.
constexpr const char* kStageLoad = R"(
    let `Counts? = (?u + 1u) * $threads <= $`Items || thread + ?u * $threads < $`Items;
    var `Next? = $vector(); if (`Counts? && next + `Quad? < quads) { `Next? = $`Load(`Place?, next + `Quad?); }
)";
constexpr const char* kStageStore = R"(
    let `Turned? = `Line? - `Line? % $`Threads + (`Line? + `Quad? * $`Turn) % $`Threads;
    if (`Counts?) { tile[$`Start + `Quad? * $`Pitch + `Turned?] = `Next?; }
)";
constexpr const char* kStageSteps = R"(
    if (stage > 0u) {
    let firstStep = (stage - 1u) * ($stageSteps * $slices);
    for (var n = 0u; n < $stageSteps; n++) {
)";
constexpr const char* kStageMiddle = R"(
    }
    workgroupBarrier();
    if (stage == stages) { break; }
)";
constexpr const char* kAllSteps = R"(
    let firstStep = 0u;
    for (var n = 0u; n < stages; n++) {
)";

constexpr const char* kStepStart = R"(
      let local = n * $slices + slice;
      let at = firstStep + local;
      if ($isWhole || at * $stepQuads < quads) {
)";
constexpr const char* kOwnWeights = "        let w^_~ = $weightLoad(column^_~, at);\n";
constexpr const char* kStagedWeights = R"(
        let firstWeight = $weightStart + local * $weightPitch + (x + local * $weightTurn) % $columnThreads;
        let w^_~ = tile[firstWeight + (~u * $groupQuads + ^u * $columnThreads)];
)";
constexpr const char* kOwnInput = "          let a# = $inputLoad(row#, at * $stepQuads + ?u);\n";
constexpr const char* kStagedInput = R"(
          let quad = local * $stepQuads + ?u;
          let firstInput = quad * $inputPitch + (y + quad * $inputTurn) % $rowThreads;
          let a# = tile[firstInput + #u * $rowThreads];
)";
constexpr const char* kMultiplyAdds = R"(
          let b^ = $block($unpack(w^_0, ?u), $unpack(w^_1, ?u), $unpack(w^_2, ?u), $unpack(w^_3, ?u));
          sum#_^ = $multiplyAdd(sum#_^, a#, b^);
)";

constexpr const char* kStoreSums =
    "  $store(batch, firstRow + y + #u * $rowThreads, firstQuad + x + ^u * $columnThreads, sum#_^);\n";
/// Each of the near slices is rotated by one more, which spreads them over the banks.
constexpr const char* kShareSums = R"(
  let own = y * $groupQuads + x + slice % $near;
  tile[slice * $results + (own + #u * $rowThreads * $groupQuads + ^u * $columnThreads) % $results] = sum#_^;
  workgroupBarrier();
  if ($addends < $slices) {
    if (thread < $addends * $results) {
      var part = $vector();
      for (var n = 0u; n < $slices / $addends; n++) { part += tile[thread + n * $addends * $results]; }
      tile[thread] = part;
    }
    workgroupBarrier();
  }
  for (var turn = 0u; turn < ($results + $threads - 1u) / $threads; turn++) {
    let result = thread + turn * $threads;
    if (result < $results) {
      var total = $vector();
      for (var n = 0u; n < $addends; n++) { total += tile[n * $results + (result + n % $near) % $results]; }
      $store(batch, firstRow + result / $groupQuads, firstQuad + result % $groupQuads, total);
    }
  }
)";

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
  if ($overhangs && (row >= $rows || 4u * quad >= $columns || first == 0xffffffffu)) { return; }
  for (var lane = 0u; lane < 4u / $lanes; lane++) {
    let at = first + 4u * quad + lane;
    if ($lanes == 4u || 4u * quad + lane < $columns) { $write(at, select($vector(sums[lane]), sums, $lanes == 4u)$addBias); }
  }
})";

/// An open size may be far larger later than it is at first.
constexpr int64_t kLeastOpenSize = 64;
/// A depthwise convolution of 3 by 3, which is what fusion most often asks about.
constexpr int64_t kUsualFormulaCost = 18;

/// The text once for each number, which takes the place of the mark.
std::string Repeat(std::string_view text, char mark, int count) {
  std::string copies;
  for (int i = 0; i < count; ++i) {
    for (const char c : text) c == mark ? copies += std::to_string(i) : copies += c;
  }
  return copies;
}

/// The same for each line that has the mark.
std::string Unroll(std::string_view text, char mark, int count) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    lines += Repeat(line, mark, line.find(mark) == std::string_view::npos ? 1 : count);
    text.remove_prefix(line.size());
  }
  return lines;
}

std::string ForLoads(std::string_view text, const TileLayout& layout) {
  std::string both;
  for (const auto& [side, loads] : {std::pair{"input", layout.inputLoads}, {"weight", layout.weightLoads}}) {
    for (const char c : Repeat(text, '?', loads)) c == '`' ? both += side : both += c;
  }
  return both;
}

std::string WriteBody(const Tiling& tiling, const TileLayout& layout) {
  const bool stagesInput = tiling.staging != Staging::None;
  const bool stagesWeights = tiling.staging == Staging::Both;
  const std::string quad =
      std::string("        {\n") + (stagesInput ? kStagedInput : kOwnInput) + kMultiplyAdds + "        }\n";
  const std::string step = std::string(kStepStart) + (stagesWeights ? kStagedWeights : kOwnWeights) +
                           Repeat(quad, '?', layout.stepQuads) + "      }\n    }\n";
  std::string body = kStart;
  body += stagesInput ? Repeat(kLocateInputLoads, '?', layout.inputLoads) : kLocateRows;
  body += stagesWeights ? Repeat(kLocateWeightLoads, '?', layout.weightLoads) : kLocateColumns;
  if (stagesInput) {
    body += kStageStart + ForLoads(kStageLoad, layout) + kStageSteps + step + kStageMiddle +
            ForLoads(kStageStore, layout) + "    workgroupBarrier();\n  }\n";
  } else {
    body += kAllSteps + step;
  }
  body += tiling.slices > 1 ? kShareSums : kStoreSums;
  return Unroll(Unroll(Unroll(body, '#', tiling.rows), '^', tiling.columnQuads), '~', 4);
}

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
  std::string addBias;
  if (type != LayerType::BlockMatMul && operation.Has(2) && !fusion::HasColumnBias(operation))
    addBias = " + " + kernel.BroadcastReader(operation.Input(2), kernel.SizesOf(output), lanes) + "(at)";
  const bool overhangs = type == LayerType::TransposeConvolution || !product.rows.IsMultipleOf(tiling.GroupRows()) ||
                         !product.columns.IsMultipleOf(int64_t{4} * tiling.GroupQuads());
  return kernel.AddFunction(kStore, {{"vector", VectorOf(output.info.type)},
                                     {"locate", code.locateResult},
                                     {"overhangs", overhangs},
                                     {"rows", product.rows},
                                     {"columns", product.columns},
                                     {"lanes", CountOf(lanes)},
                                     {"write", kernel.Writer(output, lanes)},
                                     {"addBias", addBias}});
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
    if (layout.sharedVectors > 0)
      kernel.Add("var<workgroup> tile: array<$vector, $count>;\n",
                 {{"vector", vector}, {"count", layout.sharedVectors}});
    const auto add = [&](const char* text) { return kernel.AddFunction(text, {{"vector", vector}}); };
    // Many slices are first added up in eight parts, where there are the threads for that.
    const bool addsTwice = tiling.slices >= std::max(32, 8 * tiling.rows * tiling.columnQuads);
    const std::string body = kernel.Fill(
        WriteBody(tiling, layout),
        {{"vector", vector},
         {"rowTiles", rowTiles},
         {"columnTiles", columnTiles},
         // Workgroups that run at the same time then share the larger side, which the cache may not hold.
         {"rowsGoFirst", sizes.rows < 4 * sizes.columnQuads},
         {"depth", product.depth.IsFixed() || code.depth.empty() ? kernel.Fill("$depth", {{"depth", product.depth}})
                                                                 : code.depth + "(batch)"},
         // Browsers add a counter to each loop that they can't see to be finite.
         {"fixed", product.depth.IsFixed() ? "const" : "let"},
         {"isWhole", product.depth.IsMultipleOf(int64_t{4} * layout.stageQuads)},
         {"isAlone", product.batch.Is(1)},
         {"isAcross", sizes.areWeightsAcross},
         {"threads", layout.threads},
         {"rowThreads", tiling.rowThreads},
         {"columnThreads", tiling.columnThreads},
         {"slices", tiling.slices},
         {"near", layout.nearSlices},
         {"groupRows", tiling.GroupRows()},
         {"groupQuads", tiling.GroupQuads()},
         {"stepQuads", layout.stepQuads},
         {"stageSteps", tiling.stageSteps},
         {"stageQuads", layout.stageQuads},
         {"inputItems", tiling.GroupRows() * layout.stageQuads},
         {"inputStart", 0},
         {"inputThreads", tiling.rowThreads},
         {"inputTurn", layout.rotatesInput ? 1 : 0},
         {"weightThreads", tiling.columnThreads},
         {"weightTurn", layout.rotatesWeights ? 1 : 0},
         {"inputPitch", layout.inputPitch},
         {"weightItems", 4 * tiling.GroupQuads() * layout.stageQuads},
         {"weightStart", layout.inputPitch * layout.stageQuads},
         {"weightPitch", layout.weightPitch},
         {"results", tiling.GroupRows() * tiling.GroupQuads()},
         {"addends", addsTwice ? 8 : tiling.slices},
         {"locateInput", code.input.locate},
         {"inputLoad", code.input.load},
         {"locateWeights", code.weights.locate},
         {"weightLoad", code.weights.load},
         {"unpack",
          code.weights.unpack.empty() ? add("(w: $vector, quad: u32) -> $vector { return w; }") : code.weights.unpack},
         {"block", add(sizes.areWeightsAcross ? kBlockAcross : kBlockTransposed)},
         {"multiplyAdd", add(code.marksPadding ? kMultiplyAddUnlessMarked : kMultiplyAdd)},
         {"start", DefineStart(kernel, operation, product)},
         {"store", DefineStore(kernel, operation, product, code, tiling)}});
    kernel.Main("$body", {{"body", body}});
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
