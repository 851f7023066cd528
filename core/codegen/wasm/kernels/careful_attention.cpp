#include "codegen/wasm/kernels/careful_attention.h"

#include <limits>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

using Arguments = CarefulAttentionArguments;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Vec Number(float Arguments::* member) { return LoadSplat(Function::AddressOfArgument(member)); }

Int RowOf(Function& f, Rows Arguments::* matrix, const Int& row, DataType type = DataType::Float32) {
  const Int rows = Function::AddressOfArgument(matrix);
  return f.Let(LoadInt(rows) + (row * LoadInt(rows + offsetof(Rows, stride)) * static_cast<int>(SizeOf(type))));
}

/// With zeros past the end of the row.
Vec LoadPart(Function& f, const Int& row, const Chunk& chunk, DataType type = DataType::Float32) {
  const Vec values = LoadAs(f, row + (chunk.column * static_cast<int>(SizeOf(type))), chunk.width, type);
  return chunk.Masked(f, values);
}

/// What is computed for one key is the same in every lane.
class Query {
 public:
  Query(Function& f, const CarefulAttentionSpec& spec, const Int& row)
      : f_(f),
        spec_(spec),
        query_(RowOf(f, &Arguments::queries, row)),
        mask_(RowOf(f, &Arguments::mask, row)),
        keyCount_(f.Let(
            Max(Min(Function::Argument(&Arguments::reach) + row + 1, Function::Argument(&Arguments::keyCount)), 0))) {}

  void Attend(const Int& result) const {
    const Vec sink = spec_.hasSink != 0 ? LoadSplat(Function::Argument(&Arguments::sink)) : f_.Constant(-kInfinity);
    const VecVariable largest = f_.Let(sink);
    ForEachKey([&](const Key& key) {
      const Vec score = Score(key);
      f_.Store(key.score, score, 1);
      largest.Set(AtLeast(largest, score));
    });
    const auto power = [&](const Vec& score) { return ExpOfBounded(f_, score - largest); };
    const VecVariable sum = f_.Let(power(sink));
    ForEachKey([&](const Key& key) { sum.Set(sum + power(LoadSplat(key.score))); });

    ForEachFeature([&](const Chunk& chunk) { f_.Store(result + chunk.ByteOffset(), Zero(), chunk.lanes); });
    ForEachKey([&](const Key& key) {
      const VecVariable weight = f_.Let(power(LoadSplat(key.score)) / sum);
      if (spec_.isSoftmaxSafe != 0) weight.Set(Without(weight, IsNaN(weight)));
      f_.If(AnyOf(key.isHidden & IsEqual(weight, Zero())) < 1, [&] {
        const Int value = RowOf(f_, &Arguments::values, key.index, CacheType());
        ForEachFeature([&](const Chunk& chunk) {
          const Int address = result + chunk.ByteOffset();
          f_.Store(address, f_.MulAdd(weight, LoadPart(f_, value, chunk, CacheType()), Load(address)), chunk.lanes);
        });
      });
    });
  }

 private:
  struct Key {
    Int index;
    /// Where its score is kept.
    Int score;
    Vec mask;
    Vec isHidden;
  };

  DataType CacheType() const { return spec_.isNarrow != 0 ? DataType::Float16 : DataType::Float32; }

  Vec IsAtMost(const Vec& mask, float Arguments::* bound) const {
    return f_.Let(IsLess(mask, Number(bound)) | IsEqual(mask, Number(bound)));
  }

  void ForEachKey(Callback<void(const Key&)> body) const {
    const IntVariable index = f_.Let(0);
    f_.Repeat(keyCount_, [&] {
      const Int offset = index * kFloatBytes;
      const Vec mask =
          f_.Let(spec_.hasMask != 0 ? LoadSplat(mask_ + (offset * Function::Argument(&Arguments::maskStep))) : Zero());
      body({index, Function::Argument(&Arguments::scores) + offset, mask, IsAtMost(mask, &Arguments::hides)});
      index.Advance(1);
    });
  }

  void ForEachFeature(Callback<void(const Chunk&)> body) const {
    ForEachChunk(f_, Function::Argument(&Arguments::valueFeatures), 1, body);
  }

  Vec Score(const Key& key) const {
    const VecVariable score = f_.Let(Zero());
    f_.If(AnyOf(IsAtMost(key.mask, &Arguments::replaces)) < 1, [&] {
      const Int features = RowOf(f_, &Arguments::keys, key.index, CacheType());
      ForEachChunk(f_, Function::Argument(&Arguments::features), 1, [&](const Chunk& chunk) {
        score.Set(f_.MulAdd(LoadPart(f_, query_, chunk), LoadPart(f_, features, chunk, CacheType()), score));
      });
      score.Set(JoinLanes(f_, score, SimdOp::Add) * Number(&Arguments::scale));
      if (spec_.hasSoftcap != 0) {
        score.Set(Tanh(f_, f_.Let(score / Number(&Arguments::softcap))) * Number(&Arguments::softcap));
      }
      score.Set(Without(score, Without(key.isHidden, IsLess(score, f_.Constant(kInfinity)))));
    });
    return f_.Let(score + key.mask);
  }

  Function& f_;
  const CarefulAttentionSpec& spec_;
  Int query_;
  Int mask_;
  Int keyCount_;
};

}  // namespace

void Emit(Function& f, const CarefulAttentionSpec& spec, const Program& /*program*/) {
  const IntVariable row = f.Let(0);
  f.Repeat(Function::Argument(&Arguments::rows), [&] {
    const Int result = RowOf(f, &Arguments::results, row);
    const VecVariable sum = f.Let(Zero());
    ForEachChunk(f, Function::Argument(&Arguments::valueFeatures), 1,
                 [&](const Chunk& chunk) { sum.Set(sum + LoadPart(f, result, chunk)); });
    f.If(AnyOf(IsNaN(sum * Zero())), [&] { Query(f, spec, row).Attend(result); });
    row.Advance(1);
  });
}

}  // namespace weft::codegen
