#include "recipes.h"

namespace weft::testing {
namespace {

using Values = std::vector<Value>;

Value Branch(Draft& draft) {
  const Values arguments = {draft.Anything(0), draft.Floats(1)};
  const auto build = [](Draft& inner, const Values& parameters) {
    inner.Grow(inner.Between(0, 2));
    return Values{inner.Floats(), parameters[0]};
  };
  const IfDescriptor branches{draft.Nest(arguments, build), draft.Nest(arguments, build)};
  Value condition = draft.Input({}, DataType::Bool, [](size_t inCase) { return inCase % 2; });
  const Layer& layer = draft.AddLayer(branches, {condition, arguments[0], arguments[1]});
  if (draft.OneIn(2)) draft.Offer(&layer.GetOutputSlot(1));
  return &layer.GetOutputSlot(0);
}

Value Loop(Draft& draft) {
  Value state = draft.Floats(1);
  Value other = draft.Anything(0);
  const Values arguments = {draft.Scalar(0, DataType::Int64), draft.Scalar(1, DataType::Bool), state, other};
  const Subgraph body = draft.Nest(arguments, [](Draft& inner, const Values& parameters) {
    inner.Grow(inner.Between(1, 2));
    Value next = Binary(inner, BinaryOperation::Add, parameters[2], inner.Operand(inner.ShapeOf(parameters[2])));
    const Shape& declared = parameters[2]->GetTensorInfo().shape;
    if (!declared.empty() && declared[0] == kOpen && inner.OneIn(2))
      next = inner.Add(ConcatDescriptor{}, {next, inner.Add(SliceDescriptor{{0}, {1}}, {next})});
    Value goesOn =
        inner.Add(ComparisonDescriptor{ComparisonOperation::Less}, {parameters[0], inner.Scalar(2, DataType::Int64)});
    return Values{goesOn, Activate(inner, ActivationFunction::Tanh, next), inner.Floats()};
  });
  Value count = draft.OneIn(2) ? draft.Scalar(2, DataType::Int64)
                               : draft.Input({}, DataType::Int64, [&](size_t) { return draft.Between(1, 4); });
  const Layer& layer = draft.AddLayer(LoopDescriptor{body, 1}, {count, nullptr, state, other});
  draft.Offer(&layer.GetOutputSlot(1));
  return &layer.GetOutputSlot(0);
}

}  // namespace

Recipes ControlFlowRecipes() { return {{"if", Branch, 2, true}, {"loop", Loop, 2, true}}; }

}  // namespace weft::testing
