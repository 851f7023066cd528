#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "backends/cpu/operators/products.h"
#include "backends/cpu/operators/sparse.h"
#include "backends/cpu/weights/narrow_weights.h"
#include "layers/mat_mul.h"
#include "layers/product_weights.h"

namespace weft::cpu {
namespace {

StridedMatrix RightSide(int64_t depth, int64_t columns, bool isTransposed) {
  return {depth, columns, isTransposed ? 1 : columns, isTransposed ? depth : 1};
}

/// The right side, if it is one constant matrix.
std::optional<StridedMatrix> WeightsOf(const Operation& operation) {
  const Shape& shape = operation.InputShape(1);
  if (!operation.Input(1).HasMemory() || shape.size() != 2) return std::nullopt;
  const auto* flags = operation.descriptor.If<MatMulDescriptor>();
  const bool isTransposed = flags == nullptr || flags->transposeB;
  return RightSide(shape[isTransposed ? 1 : 0], shape[isTransposed ? 0 : 1], isTransposed);
}

class MatrixProductHead final : public Head {
 public:
  explicit MatrixProductHead(const Operation& operation)
      : operation_(&operation), form_(WeightForm::Of(operation).value()), hasColumnBias_(HasColumnBias(operation)) {
    const Operation declared(*operation.layer);
    if (declared.Input(0).info.hasRank && declared.Input(1).info.hasRank) {
      const MatrixProduct product = MatrixProductOf(declared);
      areRowsFixed_ = IsFixed(operation, 0);
      isDepthFixed_ = product.depth != kOpen;
      areColumnsFixed_ = product.columns != kOpen;
    }
    const std::optional<StridedMatrix> weights = WeightsOf(operation);
    if (!weights) return;
    pendingPack = {operation.Input(1), *weights, form_, &packed_, &form_};
    isDepthFixed_ = areColumnsFixed_ = true;
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const MatrixProduct product = MatrixProductOf(*operation_);
    const Sink sink = outlet.Open(product.columns, areColumnsFixed_);
    Batch batch{.loops = product.BatchLoops(),
                .rows = product.rows,
                .left = RowMajorLeftSide(schedule, product),
                .leftElements = product.rows * product.depth,
                .right = RightSide(product.depth, product.columns, product.transposeB)};
    // Neighbouring products with one right side are one product with more rows.
    batch.loops.Simplify();
    if (batch.loops.strides[1].back() == 0) {
      batch.rows *= batch.loops.sizes.back();
      batch.loops.sizes.pop_back();
    }
    if (!packed_.HasMemory() && batch.rows == 1 && form_.input == DataType::Float32) {
      MultiplyInPlace(schedule, batch, sink);
    } else {
      MultiplyPacked(schedule, batch, sink);
    }
  }

 private:
  struct Batch {
    /// The strides count whole matrices: the left ones, then the right ones.
    LoopNest loops;
    int64_t rows;
    Address left;
    int64_t leftElements;
    StridedMatrix right;
  };

  Address LeftAt(const Batch& batch, const Ints& at) const {
    return Skip(batch.left, Dot(at, batch.loops.strides[0]) * batch.leftElements, SizeOf(operation_->InputType()));
  }
  Address RightAt(const Batch& batch, const Ints& at) const {
    const int64_t offset = Dot(at, batch.loops.strides[1]) * batch.right.depth * batch.right.columns;
    return Skip(AddressOf(operation_->Input(1)), offset, SizeOf(operation_->InputType(1)));
  }
  Address Bias() const { return hasColumnBias_ ? AddressOf(operation_->Input(2)) : Address::None; }

  void MultiplyInPlace(Schedule& schedule, const Batch& batch, const Sink& sink) const {
    if (schedule.IsMeasuring()) return;
    int64_t row = 0;
    int64_t cycles = 0;
    for (Indexer at(batch.loops.sizes); at; ++at, ++row) {
      const UnpackedMatrix right{RightAt(batch, *at), batch.right, areColumnsFixed_, isDepthFixed_, Bias()};
      cycles += ListVectorProduct(schedule, LeftAt(batch, *at), right, sink.From(row, 0));
    }
    schedule.Barrier(cycles);
  }

  void MultiplyPacked(Schedule& schedule, const Batch& batch, const Sink& sink) const {
    const StridedMatrix& right = batch.right;
    const int64_t steps = form_.CountSteps(right.depth);
    const Panels panels{.address = packed_.HasMemory() ? AddressOf(packed_) : schedule.Scratch(right.PackedFloats()),
                        .columns = right.columns,
                        .depth = steps,
                        .areColumnsFixed = areColumnsFixed_,
                        .isDepthFixed = isDepthFixed_,
                        .bias = Bias(),
                        .form = form_};
    if (schedule.IsMeasuring()) return;
    int64_t row = 0;
    for (Indexer at(batch.loops.sizes); at; ++at, row += batch.rows) {
      if (!packed_.HasMemory()) {
        if (form_.input == DataType::Int16) {
          ScheduleIntegerPack(schedule, RightAt(batch, *at), right, panels.address);
        } else {
          SchedulePack(schedule, RightAt(batch, *at), right, panels.address, areColumnsFixed_);
        }
      }
      const Matrix matrix{.address = LeftAt(batch, *at),
                          .rows = batch.rows,
                          .depth = steps,
                          .stride = right.depth,
                          .areRowsFixed = areRowsFixed_,
                          .isStrideFixed = isDepthFixed_};
      ScheduleProduct(schedule, matrix, panels, sink.From(row, 0));
    }
  }

  Address RowMajorLeftSide(Schedule& schedule, const MatrixProduct& product) const {
    const Address given = AddressOf(operation_->Input());
    if (!product.transposeA) return given;
    const Shape shape = {Volume(product.batchOfA), product.rows, product.depth};
    const Address transposed = schedule.Scratch(Volume(shape));
    const Ints from = {product.rows * product.depth, 1, product.rows};
    ScheduleCopy(schedule, given, transposed, {.sizes = shape, .strides = {from, StridesOf(shape)}}, areRowsFixed_);
    return transposed;
  }

  const Operation* operation_;
  WeightForm form_;
  bool hasColumnBias_;
  Tensor packed_;
  bool areRowsFixed_ = false;
  bool isDepthFixed_ = false;
  bool areColumnsFixed_ = false;
};

}  // namespace

std::unique_ptr<Head> CreateMatrixProduct(const Operation& operation) {
  if (WidensToFloats(operation)) return CreateBlockProduct(operation);
  const std::optional<StridedMatrix> weights = WeightsOf(operation);
  const auto* flags = operation.descriptor.If<MatMulDescriptor>();
  std::unique_ptr<Head> head;
  if (weights && weights->depth > 0 && (flags == nullptr || !flags->transposeA)) {
    head = CreateSparseProduct(operation, *weights);
    if (!head && operation.InputType() == DataType::Float32 && AreReadInPlace(operation))
      return CreateBlockProduct(operation);
  }
  if (!head) head = std::make_unique<MatrixProductHead>(operation);
  if (weights) head->copiedConstants.push_back(&operation.Input(1));
  return head;
}

}  // namespace weft::cpu
