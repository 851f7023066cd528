#include "backends/gpu/operators/products/tile_loops.h"

#include <algorithm>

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
  var sum_#_^ = start^;
)";

/// Most GPUs multiply integers at a half or a quarter of the speed of floats, which hold 256 products of bytes exactly.
constexpr const char* kStartParts = "  var part_#_^ = vec4f();\n";
constexpr const char* kAddPartsInTime = R"(
      if (stages * $stageSteps > 64u && (firstStep / $slices + n) % 64u == 63u) {
        sum_#_^ += vec4i(part_#_^); part_#_^ = vec4f();
      }
)";
constexpr const char* kAddParts = "  sum_#_^ += vec4i(part_#_^);\n";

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
  let load? = thread + ?u * $threads;
  let weightQuad? = select(load? % $stageQuads, load? / (4u * $groupQuads), $isAcross);
  let weightLine? = select(load? / $stageQuads, load? % (4u * $groupQuads), $isAcross);
  let weightPlace? = $locateWeights(batch, 4u * (firstQuad + weightLine? % $groupQuads) + weightLine? / $groupQuads);
)";

/// A stage's loads are started before the stage before it is multiplied, so that nothing waits for them.
constexpr const char* kStageStart = R"(
  for (var stage = 0u; stage < stages + 1u; stage++) {
    let next = stage * $stageQuads;
)";
/// In these two, ` stands for the side.
constexpr const char* kStageLoad = R"(
    let `Counts? = ((?u + 1u) * $threads <= $`Items) | (thread + ?u * $threads < $`Items);
    var `Next? = $vector(); if (`Counts? & (next + `Quad? < quads)) { `Next? = $`Load(`Place?, next + `Quad?); }
)";
constexpr const char* kStageStore = R"(
    let `Turned? = `Line? - `Line? % $`Threads + (`Line? + `Quad? * $`Turn) % $`Threads;
    if (`Counts?) { tile[$`Start + `Quad? * $`Pitch + `Turned?] = bitcast<$vector>($factors(`Next?)); }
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
      if ($isWhole | (at * $stepQuads < quads)) {
)";
constexpr const char* kOwnWeights = "        let w^_~ = $convert($weightLoad(column^_~, at));\n";
constexpr const char* kStagedWeights = R"(
        let firstWeight = $weightStart + local * $weightPitch + (x + local * $weightTurn) % $columnThreads;
        let w^_~ = bitcast<$factors>(tile[firstWeight + (~u * $groupQuads + ^u * $columnThreads)]);
)";
constexpr const char* kOwnInput = "          let a# = $factors($inputLoad(row#, at * $stepQuads + ?u));\n";
constexpr const char* kStagedInput = R"(
          let quad = local * $stepQuads + ?u;
          let firstInput = quad * $inputPitch + (y + quad * $inputTurn) % $rowThreads;
          let a# = bitcast<$factors>(tile[firstInput + #u * $rowThreads]);
)";
constexpr const char* kMultiplyAdds = R"(
          let b^ = $block($unpack(w^_0, ?u), $unpack(w^_1, ?u), $unpack(w^_2, ?u), $unpack(w^_3, ?u));
          $into_#_^ = $multiplyAdd($into_#_^, a#, b^);
)";

constexpr const char* kStoreSums =
    "  $store(batch, firstRow + y + #u * $rowThreads, firstQuad + x + ^u * $columnThreads, sum_#_^);\n";
/// Each of the near slices is rotated by one more, which spreads them over the banks.
constexpr const char* kShareSums = R"(
  let own = y * $groupQuads + x + slice % $near;
  tile[slice * $results + (own + #u * $rowThreads * $groupQuads + ^u * $columnThreads) % $results] = sum_#_^;
  workgroupBarrier();
  if ($addends < $slices) {
    if (thread < $addends * $results) {
      var some = $vector();
      for (var n = 0u; n < $slices / $addends; n++) { some += tile[thread + n * $addends * $results]; }
      tile[thread] = some;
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

std::string WriteBody(const Tiling& tiling, const TileLayout& layout, bool hasParts) {
  const bool stagesInput = tiling.staging != Staging::None;
  const bool stagesWeights = tiling.staging == Staging::Both;
  const std::string quad =
      std::string("        {\n") + (stagesInput ? kStagedInput : kOwnInput) + kMultiplyAdds + "        }\n";
  const std::string step = std::string(kStepStart) + (stagesWeights ? kStagedWeights : kOwnWeights) +
                           Repeat(quad, '?', layout.stepQuads) + "      }\n" + (hasParts ? kAddPartsInTime : "") +
                           "    }\n";
  std::string body = kStart;
  if (hasParts) body += kStartParts;
  body += stagesInput ? Repeat(kLocateInputLoads, '?', layout.inputLoads) : kLocateRows;
  body += stagesWeights ? Repeat(kLocateWeightLoads, '?', layout.weightLoads) : kLocateColumns;
  if (stagesInput) {
    body += kStageStart + ForLoads(kStageLoad, layout) + kStageSteps + step + kStageMiddle +
            ForLoads(kStageStore, layout) + "    workgroupBarrier();\n  }\n";
  } else {
    body += kAllSteps + step;
  }
  if (hasParts) body += kAddParts;
  body += tiling.slices > 1 ? kShareSums : kStoreSums;
  return Unroll(Unroll(Unroll(body, '#', tiling.rows), '^', tiling.columnQuads), '~', 4);
}

}  // namespace

void AddTileLoops(Kernel& kernel, const TiledProduct& tiled, const ProductCode& code, const TileFunctions& functions) {
  const auto& [product, sizes, tiling, rowTiles, columnTiles, vector, hasParts] = tiled;
  const TileLayout layout(tiling, sizes);
  if (layout.sharedVectors > 0)
    kernel.Add("var<workgroup> tile: array<$vector, $count>;\n", {{"vector", vector}, {"count", layout.sharedVectors}});
  // Many slices are first added up in eight parts, where there are the threads for that.
  const bool addsTwice = tiling.slices >= std::max(32, 8 * tiling.rows * tiling.columnQuads);
  const std::string body = kernel.Fill(
      WriteBody(tiling, layout, hasParts),
      {{"vector", vector},
       {"factors", hasParts ? "vec4f" : vector},
       {"convert", hasParts ? "vec4f" : ""},
       {"into", hasParts ? "part" : "sum"},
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
       {"start", functions.start},
       {"unpack", functions.unpack},
       {"block", functions.block},
       {"multiplyAdd", functions.multiplyAdd},
       {"store", functions.store}});
  kernel.Main("$body", {{"body", body}});
}

}  // namespace weft::gpu
