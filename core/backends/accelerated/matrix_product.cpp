#include "backends/accelerated/heads.h"
#include "backends/accelerated/moves.h"
#include "backends/accelerated/products.h"
#include "backends/accelerated/sparse.h"
#include "layers/mat_mul.h"

namespace weft::accelerated {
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
    packed_ = Pack(operation.Input(1), *weights, {0}, form_);
    packedWeights = {&packed_};
    isDepthFixed_ = areColumnsFixed_ = true;
  }

  void Plan(Schedule& schedule, Outlet& outlet) const override {
    const MatrixProduct product = MatrixProductOf(*operation_);
    const Sink sink = outlet.Open(product.columns, areColumnsFixed_);
    const Address left = RowMajorLeftSide(schedule, product);
    const StridedMatrix right = RightSide(product.depth, product.columns, product.transposeB);

    // Neighbouring products with one right side are one product with more rows.
    LoopNest loops = product.BatchLoops();
    loops.Simplify();
    int64_t rows = product.rows;
    if (loops.strides[1].back() == 0) {
      rows *= loops.sizes.back();
      loops.sizes.pop_back();
    }

    const bool readsInPlace = !packed_.HasMemory() && rows == 1 && form_.input == DataType::Float32;
    const bool packs = !packed_.HasMemory() && !readsInPlace;
    const int64_t steps = form_.CountSteps(product.depth);
    const Panels panels{.address = packs ? schedule.Scratch(right.PackedFloats()) : AddressOf(packed_),
                        .columns = product.columns,
                        .depth = steps,
                        .areColumnsFixed = areColumnsFixed_,
                        .isDepthFixed = isDepthFixed_,
                        .bias = hasColumnBias_ ? AddressOf(operation_->Input(2)) : 0,
                        .form = form_};
    if (schedule.IsMeasuring()) return;

    int64_t row = 0;
    for (Indexer at(loops.sizes); at; ++at, row += rows) {
      const Matrix matrix{.address = Skip(left, Dot(*at, loops.strides[0]) * product.rows * product.depth,
                                          SizeOf(operation_->InputType())),
                          .rows = rows,
                          .depth = steps,
                          .stride = product.depth,
                          .areRowsFixed = areRowsFixed_,
                          .isStrideFixed = isDepthFixed_};
      const int64_t offset = Dot(*at, loops.strides[1]) * product.depth * product.columns;
      const Address given = Skip(AddressOf(operation_->Input(1)), offset, SizeOf(operation_->InputType(1)));
      if (readsInPlace) {
        ListVectorProduct(schedule, matrix.address, {given, right, areColumnsFixed_, isDepthFixed_, panels.bias},
                          sink.From(row, 0));
        continue;
      }
      if (packs && form_.input == DataType::Int16) {
        ScheduleIntegerPack(schedule, given, right, panels.address);
      } else if (packs) {
        SchedulePack(schedule, given, right, panels.address, areColumnsFixed_);
      }
      ScheduleProduct(schedule, matrix, panels, sink.From(row, 0));
    }
    if (readsInPlace) schedule.Barrier(row * product.depth * product.columns / 4);
  }

 private:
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
  const std::optional<StridedMatrix> weights = WeightsOf(operation);
  const auto* flags = operation.descriptor.If<MatMulDescriptor>();
  std::unique_ptr<Head> head;
  if (weights && weights->depth > 0 && (flags == nullptr || !flags->transposeA))
    head = CreateSparseProduct(operation, *weights);
  if (!head) head = std::make_unique<MatrixProductHead>(operation);
  if (weights) head->copiedConstants.push_back(&operation.Input(1));
  return head;
}

}  // namespace weft::accelerated
