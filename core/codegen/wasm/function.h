#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

#include "codegen/wasm/constant_pool.h"
#include "codegen/wasm/expression.h"
#include "codegen/wasm/target.h"

namespace weft::codegen {

/// In a kernel's spec, a size that is left to its arguments.
inline constexpr int32_t kArgument = -1;

/// Refers to a callable for the length of a call. Far smaller than std::function, of which there would be hundreds.
template <class Signature>
class Callback;
template <class Result, class... Parameters>
class Callback<Result(Parameters...)> {
 public:
  template <class Callable>
  Callback(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* erased, Parameters... parameters) -> Result {
          return (*static_cast<const Callable*>(erased))(parameters...);
        }) {}

  Result operator()(Parameters... parameters) const { return call_(callable_, parameters...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Parameters...);
};
using Body = Callback<void()>;

class IntVariable : public Int {
 public:
  IntVariable(Code& statements, uint32_t local);

  void Set(const Int& value) const;
  void Advance(const Int& step) const;

 private:
  Code* statements_;
  uint32_t local_;
};

class VecVariable : public Vec {
 public:
  /// Each of the parts reads a local.
  VecVariable(Code& statements, std::span<const Snippet> parts) : Vec(parts), statements_(&statements) {}

  void Set(const Vec& value) const;
  /// Some of its vectors, as a variable of their own.
  VecVariable Slice(int first, int width = 1) const;

 private:
  Code* statements_;
};

/// Writes the body of one kernel: a function that is given the address of its arguments, and does nothing if that is 0.
class Function {
 public:
  Function(const Target& target, ConstantPool& constants) : target_(target), constants_(&constants) {}
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  /// No expression outlives it, so only one can be written at a time.
  ~Function() { FreeSnippets(); }

  const Target& GetTarget() const { return target_; }
  Code Finish() const;

  /// Where a member of the kernel's argument struct is.
  template <class Arguments, class Member>
  static Int AddressOfArgument(Member Arguments::* member) {
    static constexpr Arguments kSample{};
    return ArgumentsAddress() + static_cast<int32_t>(reinterpret_cast<uintptr_t>(&(kSample.*member)) -
                                                     reinterpret_cast<uintptr_t>(&kSample));
  }
  /// It is read again at each use, which leaves registers free.
  template <class Arguments, class Member>
  static Int Argument(Member Arguments::* member) {
    return LoadInt(AddressOfArgument(member));
  }
  /// The size in the spec, or the argument if that is kArgument.
  template <class Arguments>
  static Int FixedOr(int32_t size, int32_t Arguments::* member) {
    return size != kArgument ? Int(size) : Argument(member);
  }

  /// A variable lasts until the end of the body of the Scope, loop or branch that made it.
  IntVariable Let(const Int& value);
  VecVariable Let(const Vec& value, int leastWidth = 1);
  Code Let(const Code& value, ValueType type);
  /// The value itself if it is a constant, and otherwise a variable that holds it.
  Int Hold(const Int& value);
  void Scope(Body body);

  void If(const Int& condition, Body body);
  void IfElse(const Int& condition, Body body, Body otherwise);
  void While(const Int& condition, Body body);
  /// Runs the body at least once.
  void DoWhile(Body body, const Int& condition);
  /// The count may be 0, but not negative.
  void Repeat(const Int& count, Body body);
  /// Calls the kernel in a slot of the module's table.
  void Call(const Int& slot, const Int& arguments);
  /// Instructions that leave no value.
  void Do(const Code& statement) { statements_ += statement; }

  Vec Constant(float value);
  Vec Bits(uint32_t bits) { return Constant(std::bit_cast<float>(bits)); }
  Vec DoubleConstant(double value);
  /// Ones in the first `lanes` lanes of `width` vectors, which may be none or all.
  Vec LaneMask(const Int& lanes, int width);
  Vec MulAdd(const Vec& a, const Vec& b, const Vec& addend) const;
  Vec Select(const Vec& mask, const Vec& ifSet, const Vec& ifClear) const;
  /// Adds to each int32 the products of that lane's four int8 weights and four bytes of the type.
  Vec AddDotsOfBytes(const Vec& weights, const Vec& bytes, DataType type, const Vec& addend) const;
  /// The same without the relaxed instruction.
  static Vec AddPlainDotsOfBytes(const Vec& weights, const Vec& bytes, DataType type, const Vec& addend);

  void Store(const Int& address, const Vec& value);
  /// Only the first `count` elements, of which the last vector has at least one. Unless that is a constant, it is at
  /// most 4.
  void Store(const Int& address, const Vec& value, const Int& count, int elementBytes = kFloatBytes);
  /// The first `bytes` bytes of one vector.
  void StoreBytes(const Int& address, const Vec& value, int bytes);

 private:
  static Int ArgumentsAddress();
  uint32_t NewLocal(ValueType type);
  void AppendStore(const Int& address, Snippet value, SimdOp op);
  /// The part of a vector that starts at a byte, to that same distance from the address.
  void StorePart(const Int& address, const Vec& value, int start, int bytes);

  Target target_;
  ConstantPool* constants_;
  Code statements_;
  std::vector<ValueType> localTypes_;
  /// Locals whose scope has ended are used again: the baseline compiler clears every one on each call.
  std::vector<uint32_t> usedLocals_;
  std::vector<uint32_t> freeLocals_;
};

}  // namespace weft::codegen
