#include "backends/gpu/operators/copies.h"

#include <algorithm>

#include "backends/gpu/operator.h"
#include "backends/gpu/operators/strided.h"

namespace weft::gpu {
namespace {

/// A Move's numbers may all change with the inputs, but for those along the last axes that both tensors fix and that
/// it covers whole. These are joined into one row.
class SizedMove {
 public:
  SizedMove(const Planner& planner, const Move& move) : move_(&move), rowAxis_(move.sizes.size()) {
    const Sizes to = planner.SizesOf(*move.to.tensor);
    const Sizes from = move.ownedSource ? to : planner.SizesOf(*move.from.tensor);
    while (rowAxis_ > 0 && to[rowAxis_ - 1].Is(move.sizes[rowAxis_ - 1]) &&
           from[rowAxis_ - 1].Is(to[rowAxis_ - 1].Now()))
      row_ *= move.sizes[--rowAxis_];
    for (size_t axis = 0; axis < rowAxis_; ++axis)
      sizes_.push_back(to[axis].Is(1) && from[axis].Is(1) ? 1 : Size::Open(move.sizes[axis]));
    sizes_.emplace_back(row_);
  }

  Lanes GetLanes() const { return FourIf(row_ % 4 == 0); }
  Size CountItems() const { return (Volume(sizes_) / CountOf(GetLanes())).ZeroIf(move_->IsIdle()); }

  Strided StridedOf(const Move::Side& side) const {
    Strided strided{.sizes = sizes_, .offset = Size::Open(side.offset)};
    for (size_t axis = 0; axis < rowAxis_; ++axis) strided.strides.push_back(Size::Open(side.strides[axis]));
    strided.strides.emplace_back(1);
    return strided;
  }

 private:
  const Move* move_;
  size_t rowAxis_;
  int64_t row_ = 1;
  Sizes sizes_;
};

}  // namespace

void PlanCopies(Planner& planner, const Operation& operation) {
  for (const Move& move : operation.Definition().listMoves(operation)) {
    const SizedMove sized(planner, move);
    const Lanes lanes = sized.GetLanes();
    planner.Dispatch(Grid::Each(sized.CountItems()), [&](Kernel& kernel) {
      // The only source that these layers own is the zero that fills a gap.
      std::string value = std::string(VectorOf(operation.InputType())) + "()";
      if (!move.ownedSource)
        value = kernel.LaidOutReader(*move.from.tensor, lanes) + "(" + sized.StridedOf(move.from).IndexOf(kernel) + ")";
      kernel.Main("let i = item * $lanes; $write($index, $value);",
                  {{"lanes", CountOf(lanes)},
                   {"write", kernel.Writer(*move.to.tensor, lanes)},
                   {"index", sized.StridedOf(move.to).IndexOf(kernel)},
                   {"value", value}});
    });
  }
}

extern const Operator kCopiesOperator = {
    .supports = AreReadExactly, .acceptsUnknownRank = true, .plan = PlanCopies, .takesChain = false};

}  // namespace weft::gpu
