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
constexpr int32_t kLaneBytes = sizeof(Lane);

Int At(const void* pointer) { return static_cast<int32_t>(reinterpret_cast<uintptr_t>(pointer)); }
Int OwnLane() { return Function::AddressOfArgument(&Lane::claims); }

/// Runs a task that this thread has claimed in the lane.
void EmitTask(Function& f, const Int& lane) {
  const Int isStolen = Differs(lane, OwnLane());
  const Int cursor = lane + offsetof(Lane, front) + (isStolen * (offsetof(Lane, back) - offsetof(Lane, front)));
  const Int start = f.Let(AtomicAdd(cursor, (isStolen * (-2 * kWordBytes)) + kWordBytes));
  const Int calls = LoadInt(lane + offsetof(Lane, calls));
  const IntVariable call = f.Let(calls + (LoadInt(start) * kCallBytes));
  const Int end = f.Let(calls + (LoadInt(start + kWordBytes) * kCallBytes));
  f.While(Differs(call, end), [&] {
    f.Call(LoadInt(LoadInt(call + offsetof(KernelCall, kernel)) + offsetof(Kernel, function)),
           LoadInt(lane + offsetof(Lane, arguments)) + LoadInt(call + offsetof(KernelCall, argumentOffset)));
    call.Advance(kCallBytes);
  });
}

void EmitDrain(Function& f, const Int& lane, const TaskBoard& board) {
  const Int claims = lane + offsetof(Lane, claims);
  const IntVariable seen = f.Let(AtomicLoad(claims));
  const IntVariable done = f.Let(0);
  const Int left = seen - Function::Argument(&Lane::tag);
  f.While((left >= 1) & (left < kTagUnit), [&] {
    const Int found = f.Let(CompareExchange(claims, seen, seen - 1));
    f.If(Differs(found, seen) < 1, [&] {
      EmitTask(f, lane);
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
              R"(,"LANES":)", offsetof(TaskBoard, lanes) / kWord,
              R"(,"LANE_WORDS":)", sizeof(Lane) / kWord,
              R"(,"CLAIMS":)", offsetof(Lane, claims) / kWord,
              R"(,"TAG":)", offsetof(Lane, tag) / kWord,
              R"(,"IS_ASLEEP":)", offsetof(Lane, isAsleep) / kWord, "}");
  // clang-format on
}

void EmitWork(Function& f, const TaskBoard& board, int threads) {
  const IntVariable lane = f.Let(OwnLane());
  const Int first = At(board.lanes.data());
  f.DoWhile(
      [&] {
        EmitDrain(f, lane, board);
        lane.Advance(kLaneBytes);
        f.If(lane - first >= threads * kLaneBytes, [&] { lane.Set(first); });
      },
      Differs(lane, OwnLane()));
}

void EmitLead(Function& f, const TaskBoard& board, int threads) {
  for (const Lane& lane : std::span(board.lanes).first(static_cast<size_t>(threads))) {
    const Int offer = LoadInt(At(&lane.offer));
    f.If(offer, [&] {
      AtomicStore(f, At(&lane.claims), offer);
      f.If(AtomicLoad(At(&lane.isAsleep)), [&] {
        AtomicStore(f, At(&lane.isAsleep), 0);
        Notify(f, At(&lane.isAsleep));
      });
    });
  }
  EmitWork(f, board, threads);
  f.DoWhile([] {}, AtomicLoad(At(&board.unfinished)) >= 1);
}

}  // namespace weft
