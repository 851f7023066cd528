#include "formats/tflite/operators.h"

#include <algorithm>

namespace weft::tflite {
namespace {

/// In the order of their codes.
constexpr std::string_view kBuiltInNames =
    "ADD, AVERAGE_POOL_2D, CONCATENATION, CONV_2D, DEPTHWISE_CONV_2D, DEPTH_TO_SPACE, DEQUANTIZE, EMBEDDING_LOOKUP, "
    "FLOOR, FULLY_CONNECTED, HASHTABLE_LOOKUP, L2_NORMALIZATION, L2_POOL_2D, LOCAL_RESPONSE_NORMALIZATION, LOGISTIC, "
    "LSH_PROJECTION, LSTM, MAX_POOL_2D, MUL, RELU, RELU_N1_TO_1, RELU6, RESHAPE, RESIZE_BILINEAR, RNN, SOFTMAX, "
    "SPACE_TO_DEPTH, SVDF, TANH, CONCAT_EMBEDDINGS, SKIP_GRAM, CALL, CUSTOM, EMBEDDING_LOOKUP_SPARSE, PAD, "
    "UNIDIRECTIONAL_SEQUENCE_RNN, GATHER, BATCH_TO_SPACE_ND, SPACE_TO_BATCH_ND, TRANSPOSE, MEAN, SUB, DIV, SQUEEZE, "
    "UNIDIRECTIONAL_SEQUENCE_LSTM, STRIDED_SLICE, BIDIRECTIONAL_SEQUENCE_RNN, EXP, TOPK_V2, SPLIT, LOG_SOFTMAX, "
    "DELEGATE, BIDIRECTIONAL_SEQUENCE_LSTM, CAST, PRELU, MAXIMUM, ARG_MAX, MINIMUM, LESS, NEG, PADV2, GREATER, "
    "GREATER_EQUAL, LESS_EQUAL, SELECT, SLICE, SIN, TRANSPOSE_CONV, SPARSE_TO_DENSE, TILE, EXPAND_DIMS, EQUAL, "
    "NOT_EQUAL, LOG, SUM, SQRT, RSQRT, SHAPE, POW, ARG_MIN, FAKE_QUANT, REDUCE_PROD, REDUCE_MAX, PACK, LOGICAL_OR, "
    "ONE_HOT, LOGICAL_AND, LOGICAL_NOT, UNPACK, REDUCE_MIN, FLOOR_DIV, REDUCE_ANY, SQUARE, ZEROS_LIKE, FILL, "
    "FLOOR_MOD, RANGE, RESIZE_NEAREST_NEIGHBOR, LEAKY_RELU, SQUARED_DIFFERENCE, MIRROR_PAD, ABS, SPLIT_V, UNIQUE, "
    "CEIL, REVERSE_V2, ADD_N, GATHER_ND, COS, WHERE, RANK, ELU, REVERSE_SEQUENCE, MATRIX_DIAG, QUANTIZE, "
    "MATRIX_SET_DIAG, ROUND, HARD_SWISH, IF, WHILE, NON_MAX_SUPPRESSION_V4, NON_MAX_SUPPRESSION_V5, SCATTER_ND, "
    "SELECT_V2, DENSIFY, SEGMENT_SUM, BATCH_MATMUL, PLACEHOLDER, CUMSUM, CALL_ONCE, BROADCAST_TO, RFFT2D, CONV_3D, "
    "IMAG, REAL, COMPLEX_ABS, HASHTABLE, HASHTABLE_FIND, HASHTABLE_IMPORT, HASHTABLE_SIZE, REDUCE_ALL, "
    "CONV_3D_TRANSPOSE, VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE, BROADCAST_ARGS, RANDOM_STANDARD_NORMAL, "
    "BUCKETIZE, RANDOM_UNIFORM, MULTINOMIAL, GELU, DYNAMIC_UPDATE_SLICE, RELU_0_TO_1, UNSORTED_SEGMENT_PROD, "
    "UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_SUM, ATAN2, UNSORTED_SEGMENT_MIN, SIGN, BITCAST, BITWISE_XOR, RIGHT_SHIFT";

std::vector<std::span<const Lowering>> LoweringTables() {
  return {ControlFlowLowerings(), DetectionLowerings(), ImageLowerings(), LogicLowerings(),
          MathLowerings(),        SequenceLowerings(),  ShapeLowerings()};
}

}  // namespace

std::string NameOf(const OperatorCode& code) {
  static const std::vector<std::string_view> kNames = SplitAtCommas(kBuiltInNames);
  const int32_t number = std::max<int32_t>(code.short_code(), code.code());
  if (number < 0 || number >= std::ssize(kNames)) return Text("built-in operator ", number);
  const std::string_view name = kNames[static_cast<size_t>(number)];
  return name == "CUSTOM" ? flatbuffers::GetString(code.custom_name()) : std::string(name);
}

const Lowering* FindLowering(std::string_view name) {
  for (const std::span<const Lowering> lowerings : LoweringTables()) {
    const auto found = std::ranges::find(lowerings, name, &Lowering::name);
    if (found != lowerings.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string_view> ListOperators() {
  std::vector<std::string_view> names;
  for (const std::span<const Lowering> table : LoweringTables()) {
    for (const Lowering& lowering : table) names.push_back(lowering.name);
  }
  return names;
}

bool OnlyMoves(std::string_view name) { return std::ranges::count(ShapeLowerings(), name, &Lowering::name) > 0; }

}  // namespace weft::tflite
