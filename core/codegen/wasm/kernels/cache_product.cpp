#include "codegen/wasm/kernels/cache_product.h"

#include <cstddef>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/epilogue.h"

namespace weft::codegen {
namespace {

using Arguments = CacheProductArguments;

class CacheProduct {
 public:
  CacheProduct(Function& f, const CacheProductSpec& spec, const Program& program)
      : f_(f),
        spec_(spec),
        epilogue_(f, program, Function::AddressOfArgument(&Arguments::destination), kArgument),
        elementBytes_(spec.isNarrow != 0 ? 2 : kFloatBytes),
        rowBytes_(f.Hold(Function::FixedOr(spec.rowStride, &Arguments::rowStride) * kFloatBytes)),
        entryBytes_(f.Hold(Function::FixedOr(spec.cacheStride, &Arguments::cacheStride) * elementBytes_)) {}

  /// If the length is odd, both halves have the key in the middle.
  void ScoreKeys() const {
    const Int half = Function::Argument(&Arguments::half);
    ForEachChunk(f_, Function::Argument(&Arguments::length) - half, 1, [&](const Chunk& keys) {
      const auto scoreTwo = [&](int lane) {
        std::vector<Vec> halves[2];
        for (std::vector<Vec>& sums : halves) {
          // Lanes past the end take the last key again.
          const Int key = EntryAt(keys.column + Min(lane++, keys.lanes - 1));
          sums = DotPair(key, f_.Let(key + (half * entryBytes_)));
        }
        for (size_t row = 0; row < halves[0].size(); ++row) halves[0][row] = AddPairs(halves[0][row], halves[1][row]);
        return halves[0];
      };
      const std::vector<Vec> low = scoreTwo(0);
      const std::vector<Vec> high = scoreTwo(2);
      for (const int side : {0, 1}) {
        std::vector<Vec> scores;
        for (size_t row = 0; row < low.size(); ++row)
          scores.push_back(f_.Let(Shuffle(low[row], high[row], {side, side + 2, side + 4, side + 6})));
        epilogue_.Finish(scores, 0, keys.column + (half * side), keys.lanes);
      }
    });
  }

  // The sums don't fit in registers. Passing over the values once for each few features would keep them there, but
  // takes three times as long, since the processor fetches ahead only what is read in order.
  void MixValues() const {
    const Int output = Function::AddressOfArgument(&Arguments::destination);
    std::vector<Int> sums;
    for (int row = 0; row < spec_.rows; ++row)
      sums.push_back(f_.Let(LoadInt(output) + (LoadInt(output + offsetof(Rows, stride)) * (row * kFloatBytes))));
    ForEachChunk(f_, spec_.features, 1, [&](const Chunk& features) {
      for (const Int& row : sums) f_.Store(row + features.ByteOffset(), Zero(), features.lanes);
    });
    const Int half = Function::Argument(&Arguments::half);
    const IntVariable next = f_.Let(0);
    f_.Repeat(half, [&] {
      AddValues(sums, {next, next + half});
      next.Advance(1);
    });
    f_.If(Function::Argument(&Arguments::length) & 1, [&] { AddValues(sums, {half * 2}); });
    ForEachChunk(f_, spec_.features, 1, [&](const Chunk& features) {
      std::vector<Vec> block;
      for (const Int& row : sums) block.push_back(f_.Let(Load(row + features.ByteOffset())));
      epilogue_.Finish(block, 0, features.column, features.lanes);
    });
  }

 private:
  Int EntryAt(const Int& index) const { return f_.Let(Function::Argument(&Arguments::cache) + (index * entryBytes_)); }

  Vec LoadEntry(const Int& entry, const Chunk& features) const {
    return LoadAs(f_, entry + (features.column * elementBytes_), features.width,
                  spec_.isNarrow != 0 ? DataType::Float16 : DataType::Float32);
  }

  /// The sums of neighbouring lanes: two from `a`, then two from `b`.
  Vec AddPairs(const Vec& a, const Vec& b) const {
    return f_.Let(Shuffle(a, b, {0, 2, 4, 6}) + Shuffle(a, b, {1, 3, 5, 7}));
  }

  /// For each row, the halves of its dot product with one key, and then those with the other.
  std::vector<Vec> DotPair(const Int& first, const Int& second) const {
    // With few rows, wider sums keep enough multiplications under way.
    const int width = spec_.rows > 2 ? 1 : 2;
    std::vector<VecVariable> sums;
    for (int i = 0; i < 2 * spec_.rows; ++i) sums.push_back(f_.Let(Zero(), width));
    const Int rows = f_.Let(Function::Argument(&Arguments::rows));
    ForEachChunk(f_, spec_.features, f_.GetTarget().hoistsLoads ? width : 4, [&](const Chunk& wide) {
      for (int part = 0; part < wide.width; part += width) {
        f_.Scope([&] {
          const int vectors = std::min(width, wide.width - part);
          const Chunk features{wide.column + (part * kLanes), vectors,
                               Min(wide.lanes - (part * kLanes), vectors * kLanes)};
          const auto hold = [&](const Vec& values) { return f_.Let(features.Masked(f_, values)); };
          const Vec keys[] = {hold(LoadEntry(first, features)), hold(LoadEntry(second, features))};
          auto sum = sums.begin();
          for (int row = 0; row < spec_.rows; ++row) {
            const Vec query = hold(Load(rows + (rowBytes_ * row) + features.ByteOffset(), vectors));
            for (const Vec& key : keys) {
              const VecVariable used = (sum++)->Slice(0, vectors);
              used.Set(f_.MulAdd(query, key, used));
            }
          }
        });
      }
    });
    const auto total = [&](const VecVariable& sum) { return width > 1 ? f_.Let(sum.Slice(0) + sum.Slice(1)) : sum; };
    std::vector<Vec> halves;
    for (size_t i = 0; i < sums.size(); i += 2) halves.push_back(AddPairs(total(sums[i]), total(sums[i + 1])));
    return halves;
  }

  void AddValues(const std::vector<Int>& sums, const std::vector<Int>& indices) const {
    std::vector<Int> entries;
    for (const Int& index : indices) entries.push_back(EntryAt(index));
    std::vector<Vec> weights;
    for (int row = 0; row < spec_.rows; ++row) {
      const Int start = f_.Let(Function::Argument(&Arguments::rows) + (rowBytes_ * row));
      for (const Int& index : indices) weights.push_back(f_.Let(LoadSplat(start + (index * kFloatBytes))));
    }
    // With more rows, the weights leave registers for only one vector of each value.
    ForEachChunk(f_, spec_.features, spec_.rows > 3 || f_.GetTarget().hoistsLoads ? 1 : 2, [&](const Chunk& features) {
      std::vector<Vec> values;
      for (const Int& entry : entries) values.push_back(f_.Let(LoadEntry(entry, features)));
      auto weight = weights.begin();
      for (const Int& row : sums) {
        const Int address = f_.Let(row + features.ByteOffset());
        const VecVariable sum = f_.Let(Load(address, features.width));
        for (const Vec& value : values) sum.Set(f_.MulAdd(*weight++, value, sum));
        f_.Store(address, sum, features.lanes);
      }
    });
  }

  Function& f_;
  const CacheProductSpec& spec_;
  Epilogue epilogue_;
  int elementBytes_;
  Int rowBytes_;
  Int entryBytes_;
};

}  // namespace

void Emit(Function& f, const CacheProductSpec& spec, const Program& program) {
  const CacheProduct product(f, spec, program);
  spec.isOfKeys != 0 ? product.ScoreKeys() : product.MixValues();
}

}  // namespace weft::codegen
