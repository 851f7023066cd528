#include "codegen/wasm/kernels/block_product.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/products.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::cpu {
namespace {

using codegen::BlockProductArguments;
using codegen::BlockProductSpec;

/// Up to this many rows each unpack the weights for themselves, in registers.
constexpr int64_t kMostDirectRows = 2;
constexpr int64_t kColumnsPerPart = int64_t{codegen::kMostPanelsPerTile} * codegen::kPanelColumns;

class BlockProduct final : public Head {
 public:
  explicit BlockProduct(const Operation& operation)
      : operation_(&operation),
        columns_(operation.InputShape(1)[0]),
        blocks_(operation.InputShape(1)[1]),
        words_(Volume(operation.InputShape(1), 1) / kFloatBytes) {
    const auto& descriptor = operation.As<BlockMatMulDescriptor>();
    spec_ = {.bits = Narrow(descriptor.bits), .blockSize = Narrow(descriptor.blockSize), .blocks = Narrow(blocks_)};
    weights_ =
        Pack(Tensor::ViewOf({.shape = {columns_, words_}}, operation.Input(1).Data()), {words_, columns_, 1, words_});

    const std::span<const float> scales = operation.Input(2).Elements<float>();
    const auto usualZero = static_cast<float>(1 << (spec_.bits - 1));
    const float* zeros = operation.Has(3) ? operation.Input(3).Elements<float>().data() : nullptr;
    std::vector<float> pairs;
    pairs.reserve(2 * scales.size());
    for (size_t i = 0; i < scales.size(); ++i)
      pairs.insert(pairs.end(), {scales[i], -scales[i] * (zeros != nullptr ? zeros[i] : usualZero)});
    scales_ =
        Pack(Tensor::ViewOf({.shape = {std::ssize(pairs)}}, pairs.data()), {2 * blocks_, columns_, 1, 2 * blocks_});

    packedWeights = {&weights_, &scales_};
    copiedConstants = {&operation.Input(1), &operation.Input(2)};
    if (operation.Has(3)) copiedConstants.push_back(&operation.Input(3));
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const Shape& shape = operation_->InputShape();
    const Matrix input{AddressOf(operation_->Input()), Volume(shape, 0, shape.size() - 1), shape.back(), shape.back(),
                       IsFixed(*operation_, 0)};
    const Sink sink = outlet.Open(columns_, /*areColumnsFixed=*/true);
    if (input.rows <= kMostDirectRows && input.depth == PanelDepth()) return MultiplyDirectly(schedule, input, sink);

    const int64_t laneFloats = PanelDepth() * kColumnsPerPart;
    const Address scratch = schedule.Scratch(laneFloats * schedule.CountThreads());
    if (schedule.IsMeasuring()) return;
    const Kernel* unpack = schedule.KernelFor(spec_);
    schedule.ForEachLane(DivideRoundingUp(columns_, kColumnsPerPart), schedule.CountThreads(),
                         [&](int64_t lane, int64_t first, int64_t end) {
                           for (int64_t column = first * kColumnsPerPart; column < end * kColumnsPerPart;
                                column += kColumnsPerPart) {
                             BlockProductArguments arguments = PartFrom(column);
                             arguments.unpacked = Skip(scratch, lane * laneFloats);
                             schedule.Call(unpack, arguments);
                             schedule.Barrier(laneFloats / 3);
                             ScheduleProduct(schedule, input, {arguments.unpacked, arguments.columns, PanelDepth()},
                                             sink.From(0, column));
                           }
                         });
  }

 private:
  int64_t PanelDepth() const { return blocks_ * spec_.blockSize; }

  BlockProductArguments PartFrom(int64_t column) const {
    return {.weights = Skip(AddressOf(weights_), column * words_),
            .scales = Skip(AddressOf(scales_), column * 2 * blocks_),
            .columns = Narrow(std::min(columns_ - column, kColumnsPerPart))};
  }

  void MultiplyDirectly(Schedule& schedule, const Matrix& input, const Sink& sink) const {
    if (schedule.IsMeasuring()) return;
    BlockProductSpec spec = spec_;
    spec.multiplies = 1;
    const Kernel* kernel = schedule.KernelFor(spec, sink.program);
    for (int64_t column = 0; column < columns_; column += kColumnsPerPart) {
      BlockProductArguments arguments = PartFrom(column);
      for (int64_t row = 0; row < input.rows; ++row) {
        arguments.input = Skip(input.address, row * input.stride);
        arguments.destination = sink.At(row, column);
        schedule.Call(kernel, arguments);
      }
    }
    schedule.Barrier(input.rows * input.depth * columns_ / 3);
  }

  const Operation* operation_;
  int64_t columns_;
  int64_t blocks_;
  /// Of packed weights, in one column.
  int64_t words_;
  BlockProductSpec spec_{};
  Tensor weights_;
  Tensor scales_;
};

}  // namespace

std::unique_ptr<Head> CreateBlockProduct(const Operation& operation) {
  return std::make_unique<BlockProduct>(operation);
}

}  // namespace weft::cpu
