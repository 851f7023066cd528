#include "formats/onnx/rare/linear_recurrence.h"

#include <limits>

#include "formats/onnx/rare/region.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;
using enum UnaryOperation;

/// Longer chunks pass over the state less often, but their steps' products with each other grow.
constexpr int64_t kChunk = 16;

/// Null stays null.
Recurrence ForEachPart(Recurrence all, const std::function<Value(Value)>& change) {
  for (Value* part : {&all.queries, &all.keys, &all.values, &all.decays, &all.rates}) {
    if (*part != nullptr) *part = change(*part);
  }
  return all;
}

Recurrence TakeAll(const Region& region, const Recurrence& outer) {
  Recurrence all = ForEachPart(outer, [&](Value part) { return region.Take(part); });
  all.state = region.Take(outer.state);
  return all;
}

Value MatMul(const Composer& c, Value a, Value b) { return c.Add(MatMulDescriptor{}, a, b); }

Values RecurBySteps(const Region& region, const Recurrence& all, Value steps, bool givesStates) {
  return region.Repeat(steps, {all.state}, [&](const Region& c, Value number, const Values& carried) {
    const Recurrence step = ForEachPart(all, [&](Value part) { return c.Gather(c.Take(part), number, 1); });
    Value before = carried[0];
    Value key = c.MoveAxis(step.keys, 2, 3);
    Value kept = step.decays != nullptr ? c.Unary(Exp, step.decays) : nullptr;
    Value news = step.values;
    if (step.rates != nullptr) {
      Value probe = kept != nullptr ? c.MoveAxis(c.Times(key, kept), 3, 2) : step.keys;
      news = c.Times(c.Minus(news, MatMul(c, probe, before)), step.rates);
    }
    Value after = c.Plus(MatMul(c, key, news), kept != nullptr ? c.Times(before, kept) : before);
    Values results = {after, MatMul(c, step.queries, after)};
    if (givesStates) results.push_back(after);
    return results;
  });
}

/// A matrix over a chunk's steps, with 1 where the rule holds for a step and an earlier or later one, and 0 elsewhere.
Value Mask(const Composer& c, const std::function<bool(int64_t step, int64_t other)>& holds) {
  Reals cells;
  for (int64_t i = 0; i < kChunk * kChunk; ++i) cells.push_back(holds(i / kChunk, i % kChunk) ? 1 : 0);
  return c.Constant(MakeTensor({.shape = {kChunk, kChunk}}, cells));
}

/// The inverse of the identity plus the part of a matrix below its diagonal, in blocks that double. A series of powers
/// takes as many products, but cancels badly where keys are alike.
Value InvertTriangle(const Composer& c, Value matrix) {
  Value inverse = Mask(c, [](int64_t step, int64_t other) { return step == other; });
  for (int64_t half = 1; half < kChunk; half *= 2) {
    Value corners = c.Times(matrix, Mask(c, [&](int64_t step, int64_t other) {
                              return other / half % 2 == 0 && step / half == (other / half) + 1;
                            }));
    inverse = c.Minus(inverse, half == 1 ? corners : MatMul(c, MatMul(c, inverse, corners), inverse));
  }
  return inverse;
}

/// The parts are [batch, heads, queries or 1, steps, features]. Gives the next state and the results.
Values RecurOverChunk(const Composer& c, const Recurrence& chunk) {
  Value upToNow = Mask(c, [](int64_t step, int64_t other) { return other <= step; });
  // How much is left at each step: of each other step, and of the state before the chunk.
  Value ofOthers = upToNow;
  Value ofState = nullptr;
  if (chunk.decays != nullptr) {
    // Nothing is left after such a decay, and the masks can't take an infinite one.
    constexpr double kUtterDecay = -200;
    Value decays = c.Clamp(chunk.decays, kUtterDecay, std::numeric_limits<double>::infinity());
    // Each stretch has its own sum, since the difference of two running sums would lose a small one.
    Value since = c.Times(decays, Mask(c, [](int64_t step, int64_t other) { return other < step; }));
    ofOthers = c.Times(c.Unary(Exp, MatMul(c, upToNow, since)), upToNow);
    ofState = c.Unary(Exp, MatMul(c, upToNow, decays));
  }
  Value state = c.Unsqueeze(chunk.state, 2);
  const auto readState = [&](Value rows) {
    Value read = MatMul(c, rows, state);
    return ofState != nullptr ? c.Times(read, ofState) : read;
  };
  const auto matchKeys = [&](Value rows) {
    return c.Times(c.Add(MatMulDescriptor{.transposeB = true}, rows, chunk.keys), ofOthers);
  };
  Value news = chunk.values;
  if (chunk.rates != nullptr) {
    // What a step learns depends on what those before it did, which is a triangular system.
    news = MatMul(c, InvertTriangle(c, c.Times(matchKeys(chunk.keys), chunk.rates)),
                  c.Times(c.Minus(news, readState(chunk.keys)), chunk.rates));
  }
  Value results = c.Plus(readState(chunk.queries), MatMul(c, matchKeys(chunk.queries), news));
  Value fadedKeys = c.Times(c.MoveAxis(chunk.keys, 3, 4), c.Slice(ofOthers, -2, kChunk - 1, kChunk));
  Value learned = MatMul(c, fadedKeys, news);
  if (ofState != nullptr) state = c.Times(state, c.Slice(ofState, -2, kChunk - 1, kChunk));
  return {c.Squeeze(c.Plus(learned, state), 2), results};
}

/// Steps of zeros fill the last chunk, and change nothing.
Values RecurByChunks(const Region& region, const Recurrence& all) {
  Value steps = region.Size(all.keys, 1);
  Value chunks = region.Over(region.Plus(steps, kChunk - 1), kChunk);
  Value filled = region.Times(chunks, kChunk);
  const Recurrence cut = ForEachPart(all, [&](Value part) {
    Value padded = region.Add(PadDescriptor{.axes = {1}}, part, nullptr, region.Minus(filled, steps));
    return region.ReshapeTail(padded, 1, {chunks, kChunk, region.Sizes(part, 2)});
  });
  const Values results = region.Repeat(chunks, {all.state}, [&](const Region& c, Value number, const Values& carried) {
    Recurrence chunk =
        ForEachPart(cut, [&](Value part) { return c.MoveAxis(c.Gather(c.Take(part), number, 1), 1, 3); });
    chunk.state = carried[0];
    const Values next = RecurOverChunk(c, chunk);
    return Values{next[0], c.MoveAxis(next[1], 3, 0)};
  });
  Value shape =
      region.Join({filled, region.Size(all.keys, 0), region.Sizes(all.queries, 2, 4), region.Size(all.values, 4)});
  return {results[0], region.Add(SliceDescriptor{.starts = {0}}, region.Reshape(results[1], shape), nullptr, steps)};
}

/// In a chunk, masks hide the later steps by multiplying them by 0, which doesn't hide an infinity or a NaN. So results
/// that have one are worked out again, step by step.
Values RecurQuickly(const Region& region, const Recurrence& all) {
  const Values quick = RecurByChunks(region, all);
  Value total = region.Reduce(ReduceOperation::Sum, quick[1], {}, false);
  return region.Choose(
      region.Compare(Less, region.Unary(Abs, total), std::numeric_limits<double>::infinity()),
      [&](const Region& c) { return Values{c.Take(quick[0]), c.Take(quick[1])}; },
      [&](const Region& c) {
        const Recurrence taken = TakeAll(c, all);
        return RecurBySteps(c, taken, c.Size(taken.keys, 1), false);
      });
}

}  // namespace

Values Recur(const Node& node, const Recurrence& all, bool givesStates) {
  const bool fitsChunks = !givesStates && (all.decays == nullptr || SizeAt(all.decays, 3) == 1);
  // A decoder's single step gets a branch with no Loop, which can run on the GPU.
  return Region(node).Choose(
      node.Compare(Equal, node.Size(all.keys, 1), 1),
      [&](const Region& c) { return RecurBySteps(c, TakeAll(c, all), c.List({1}), givesStates); },
      [&](const Region& c) {
        const Recurrence taken = TakeAll(c, all);
        return fitsChunks ? RecurQuickly(c, taken) : RecurBySteps(c, taken, c.Size(taken.keys, 1), givesStates);
      });
}

}  // namespace weft::onnx
