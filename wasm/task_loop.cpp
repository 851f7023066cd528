#include "task_loop.h"

#include "base/text.h"
#include "codegen/wasm/atomics.h"

namespace weft {
namespace {

using codegen::Function;
using codegen::Int;
using codegen::IntVariable;

constexpr int32_t kWordBytes = sizeof(uint32_t);
constexpr int32_t kCallBytes = sizeof(KernelCall);
constexpr int32_t kRangeBytes = sizeof(TaskRange);

Int At(const void* pointer) { return static_cast<int32_t>(reinterpret_cast<uintptr_t>(pointer)); }
Int OwnRange() { return Function::AddressOfArgument(&TaskRange::claims); }

/// Runs a task that this thread has claimed in the range.
void EmitTask(Function& f, const Int& range) {
  const Int isStolen = Differs(range, OwnRange());
  const Int cursor =
      range + offsetof(TaskRange, front) + (isStolen * (offsetof(TaskRange, back) - offsetof(TaskRange, front)));
  const Int start = f.Let(AtomicAdd(cursor, (isStolen * (-2 * kWordBytes)) + kWordBytes));
  const Int calls = LoadInt(range + offsetof(TaskRange, calls));
  const IntVariable call = f.Let(calls + (LoadInt(start) * kCallBytes));
  const Int end = f.Let(calls + (LoadInt(start + kWordBytes) * kCallBytes));
  f.While(Differs(call, end), [&] {
    f.Call(LoadInt(LoadInt(call + offsetof(KernelCall, kernel)) + offsetof(Kernel, function)),
           LoadInt(range + offsetof(TaskRange, arguments)) + LoadInt(call + offsetof(KernelCall, argumentOffset)));
    call.Advance(kCallBytes);
  });
}

void EmitDrain(Function& f, const Int& range, const TaskBoard& board) {
  const Int claims = range + offsetof(TaskRange, claims);
  const IntVariable seen = f.Let(AtomicLoad(claims));
  const IntVariable done = f.Let(0);
  const Int left = seen - Function::Argument(&TaskRange::tag);
  f.While((left >= 1) & (left < kTagUnit), [&] {
    const Int found = f.Let(CompareExchange(claims, seen, seen - 1));
    f.If(Differs(found, seen) < 1, [&] {
      EmitTask(f, range);
      done.Advance(1);
    });
    seen.Set(AtomicLoad(claims));
  });
  f.If(done, [&] { f.Let(AtomicAdd(At(&board.unfinished), done * -1)); });
}

}  // namespace

std::string DescribeTaskBoard() {
  constexpr size_t kWord = sizeof(int32_t);
  // clang-format off
  return Text(R"({"TAG_UNIT":)", kTagUnit,
              R"(,"MAX_THREADS":)", kMaxThreads,
              R"(,"UNFINISHED":)", offsetof(TaskBoard, unfinished) / kWord,
              R"(,"ALLOWED":)", offsetof(TaskBoard, allowed) / kWord,
              R"(,"WORK":)", offsetof(TaskBoard, work) / kWord,
              R"(,"RANGES":)", offsetof(TaskBoard, ranges) / kWord,
              R"(,"RANGE_WORDS":)", sizeof(TaskRange) / kWord,
              R"(,"CLAIMS":)", offsetof(TaskRange, claims) / kWord,
              R"(,"TAG":)", offsetof(TaskRange, tag) / kWord,
              R"(,"IS_ASLEEP":)", offsetof(TaskRange, isAsleep) / kWord, "}");
  // clang-format on
}

void EmitWork(Function& f, const TaskBoard& board, int threads) {
  const IntVariable range = f.Let(OwnRange());
  const Int first = At(board.ranges.data());
  f.DoWhile(
      [&] {
        EmitDrain(f, range, board);
        range.Advance(kRangeBytes);
        f.If(range - first >= threads * kRangeBytes, [&] { range.Set(first); });
      },
      Differs(range, OwnRange()));
}

void EmitLead(Function& f, const TaskBoard& board, int threads) {
  for (const TaskRange& range : std::span(board.ranges).first(static_cast<size_t>(threads))) {
    const Int offer = LoadInt(At(&range.offer));
    f.If(offer, [&] {
      AtomicStore(f, At(&range.claims), offer);
      f.If(AtomicLoad(At(&range.isAsleep)), [&] {
        AtomicStore(f, At(&range.isAsleep), 0);
        Notify(f, At(&range.isAsleep));
      });
    });
  }
  EmitWork(f, board, threads);
  f.DoWhile([] {}, AtomicLoad(At(&board.unfinished)) >= 1);
}

}  // namespace weft
