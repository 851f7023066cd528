// The compressed list is numbers in signed LEB128, in pairs: how many words are just as predicted, and by how much the
// next one is not. A difference of 0 stands for no word, and is followed by the two numbers of a new predictor.
#include "ahead/call_list.h"

#include <algorithm>
#include <set>

#include "ahead/module.h"

namespace weft::ahead {
namespace {

using codegen::Function;
using codegen::Int;
using codegen::IntVariable;

constexpr int kWordBytes = sizeof(uint32_t);
constexpr size_t kHeadWords = 2;

/// A word is like the one `distance` before it, plus what that one had gained on the one `stride` before it in turn.
/// With no distance, it is 0.
struct Predictor {
  uint32_t Predict(std::span<const uint32_t> words, size_t at) const {
    return distance == 0 ? 0 : (2 * words[at - distance]) - words[at - distance - stride];
  }
  size_t CountMisses(std::span<const uint32_t> words, size_t start, size_t end, size_t most) const {
    size_t misses = 0;
    for (size_t at = start; at < end && misses < most; ++at) misses += words[at] != Predict(words, at) ? 1 : 0;
    return misses;
  }
  bool operator==(const Predictor&) const = default;

  size_t distance = 0;
  size_t stride = 0;
};

/// For the call from `start` to `end`, given where earlier ones of its length start.
Predictor ChoosePredictor(std::span<const uint32_t> words, size_t start, size_t end, std::span<const size_t> earlier,
                          Predictor present) {
  constexpr size_t kMostTried = 256;
  // Changing the predictor takes about as many bytes as this many misses.
  constexpr size_t kChange = 2;
  Predictor best = present;
  size_t least = present.CountMisses(words, start, end, SIZE_MAX);
  const auto consider = [&](Predictor other) {
    if (least <= kChange || other.distance + other.stride > start) return;
    const size_t cost = kChange + other.CountMisses(words, start, end, least - kChange);
    if (cost >= least) return;
    least = cost;
    best = other;
  };
  consider({});
  for (size_t back = 1; back <= std::min(earlier.size(), kMostTried); ++back) {
    const size_t distance = start - earlier[earlier.size() - back];
    consider({distance, distance});
    consider({distance, 0});
  }
  return best;
}

IntVariable ReadSigned(Function& f, const IntVariable& from) {
  const IntVariable value = f.Let(0);
  const IntVariable scale = f.Let(1);
  const IntVariable byte = f.Let(0);
  f.DoWhile(
      [&] {
        byte.Set(LoadInt(from));
        from.Advance(1);
        value.Advance((byte & 0x7f) * scale);
        scale.Set(scale * 0x80);
      },
      byte & 0x80);
  f.If(byte & 0x40, [&] { value.Set(value - scale); });
  return value;
}

}  // namespace

void CallList::Add(const cpu::Schedule& schedule, codegen::Body afterEach) {
  const std::span<const uint32_t> arguments = schedule.ArgumentWords();
  std::set<size_t> offsets = {arguments.size_bytes()};
  for (const KernelCall& call : schedule.Calls()) offsets.insert(call.argumentOffset);
  for (const KernelCall& call : schedule.Calls()) {
    const size_t bytes = *offsets.upper_bound(call.argumentOffset) - call.argumentOffset;
    const std::span<const uint32_t> own = arguments.subspan(call.argumentOffset / kWordBytes, bytes / kWordBytes);
    starts_.push_back(words_.size());
    words_.push_back(ModuleWriter::SlotOf(*call.kernel));
    words_.push_back(static_cast<uint32_t>((kHeadWords * kWordBytes) + bytes));
    words_.insert(words_.end(), own.begin(), own.end());
    afterEach();
  }
}

Code CallList::Compress() const {
  Code code;
  size_t hits = 0;
  const auto append = [&](std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) codegen::AppendSigned(code, static_cast<int32_t>(number));
  };
  std::map<size_t, std::vector<size_t>> startsByLength;
  Predictor predictor;
  for (const size_t start : starts_) {
    const size_t end = start + (words_[start + 1] / kWordBytes);
    std::vector<size_t>& earlier = startsByLength[end - start];
    const Predictor best = ChoosePredictor(words_, start, end, earlier, predictor);
    earlier.push_back(start);
    if (std::exchange(predictor, best) != best) append({std::exchange(hits, 0), 0, best.distance, best.stride});
    for (size_t at = start; at < end; ++at) {
      const uint32_t difference = words_[at] - predictor.Predict(words_, at);
      if (difference == 0) {
        ++hits;
      } else {
        append({std::exchange(hits, 0), difference});
      }
    }
  }
  append({hits, 0, 0, 0});
  return code;
}

void CallList::EmitExpanding(Function& f, Address compressed, Address list) const {
  const IntVariable from = f.Let(AsNumber(compressed));
  const IntVariable to = f.Let(AsNumber(list));
  const IntVariable near = f.Let(0);
  const IntVariable far = f.Let(0);
  const auto write = [&](const Int& difference) {
    f.Store(to, Splat((LoadInt(to - near) * 2) - LoadInt(to - far) + difference), 1);
    to.Advance(kWordBytes);
  };
  f.While(to < AsNumber(list) + CountBytes(), [&] {
    f.Repeat(ReadSigned(f, from), [&] { write(0); });
    const IntVariable difference = ReadSigned(f, from);
    f.IfElse(
        difference, [&] { write(difference); },
        [&] {
          near.Set(ReadSigned(f, from) * kWordBytes);
          far.Set(near + (ReadSigned(f, from) * kWordBytes));
        });
  });
}

void CallList::EmitRunning(Function& f) {
  struct Arguments {
    Address first;
    Address end;
  };
  const IntVariable call = f.Let(Function::Argument(&Arguments::first));
  f.While(call < Function::Argument(&Arguments::end), [&] {
    f.Call(LoadInt(call), call + int{kHeadWords * kWordBytes});
    call.Advance(LoadInt(call + kWordBytes));
  });
}

}  // namespace weft::ahead
