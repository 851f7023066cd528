#include "codegen/wasm/function.h"

#include <algorithm>
#include <bit>

namespace weft::codegen {
namespace {

constexpr uint32_t kNoResult = 0x40;

Code ReadLocal(uint32_t local) {
  Code code;
  Append(code, Op::LocalGet, local);
  return code;
}

}  // namespace

IntVariable::IntVariable(Code& statements, uint32_t local)
    : Int(ReadLocal(local)), statements_(&statements), local_(local) {}

void IntVariable::Set(const Int& value) const {
  value.AppendTo(*statements_);
  Append(*statements_, Op::LocalSet, local_);
}

void IntVariable::Advance(const Int& step) const {
  if (step.AsConstant() != 0) Set(*this + step);
}

void VecVariable::Set(const Vec& value) const {
  for (int index = 0; const Snippet read : parts_) {
    *statements_ += value.PartCode(index++);
    Append(*statements_, Op::LocalSet);
    // What follows the one byte of a read is the local's number.
    *statements_ += read.substr(1);
  }
}

VecVariable VecVariable::Slice(int first, int width) const {
  return {*statements_, parts_.subspan(static_cast<size_t>(first), static_cast<size_t>(width))};
}

Code Function::Finish() const {
  Code body;
  AppendUnsigned(body, static_cast<uint32_t>(localTypes_.size()));
  for (const ValueType type : localTypes_) body += {1, static_cast<char>(type)};
  Append(body, Op::LocalGet, 0);
  Append(body, Op::If, kNoResult);
  body += statements_;
  Append(body, Op::End);
  Append(body, Op::End);
  return body;
}

Int Function::ArgumentsAddress() { return Int(ReadLocal(0)); }

// Local 0 is the parameter.
uint32_t Function::NewLocal(ValueType type) {
  const auto free = std::ranges::find(freeLocals_, type, [&](uint32_t local) { return localTypes_[local - 1]; });
  if (free == freeLocals_.end()) {
    localTypes_.push_back(type);
    return usedLocals_.emplace_back(static_cast<uint32_t>(localTypes_.size()));
  }
  usedLocals_.push_back(*free);
  freeLocals_.erase(free);
  return usedLocals_.back();
}

IntVariable Function::Let(const Int& value) {
  const IntVariable variable(statements_, NewLocal(ValueType::I32));
  variable.Set(value);
  return variable;
}

VecVariable Function::Let(const Vec& value, int leastWidth) {
  const std::span<Snippet> parts = NewSnippets(std::max(value.Width(), leastWidth));
  for (Snippet& part : parts) part = Keep(ReadLocal(NewLocal(ValueType::V128)));
  const VecVariable variable(statements_, parts);
  variable.Set(value);
  return variable;
}

Code Function::Let(const Code& value, ValueType type) {
  const uint32_t local = NewLocal(type);
  statements_ += value;
  Append(statements_, Op::LocalSet, local);
  return ReadLocal(local);
}

Int Function::Hold(const Int& value) { return value.AsConstant() ? value : static_cast<const Int&>(Let(value)); }

void Function::Scope(Body body) {
  const size_t outer = usedLocals_.size();
  body();
  freeLocals_.insert(freeLocals_.end(), usedLocals_.begin() + static_cast<ptrdiff_t>(outer), usedLocals_.end());
  usedLocals_.resize(outer);
}

void Function::If(const Int& condition, Body body) {
  if (const auto known = condition.AsConstant()) {
    if (*known != 0) Scope(body);
    return;
  }
  condition.AppendTo(statements_);
  Append(statements_, Op::If, kNoResult);
  Scope(body);
  Append(statements_, Op::End);
}

void Function::IfElse(const Int& condition, Body body, Body otherwise) {
  if (const auto known = condition.AsConstant()) return Scope(*known != 0 ? body : otherwise);
  If(condition, [&] {
    Scope(body);
    Append(statements_, Op::Else);
    otherwise();
  });
}

void Function::DoWhile(Body body, const Int& condition) {
  Append(statements_, Op::Loop, kNoResult);
  Scope(body);
  condition.AppendTo(statements_);
  Append(statements_, Op::BranchIf, 0);
  Append(statements_, Op::End);
}

void Function::While(const Int& condition, Body body) {
  If(condition, [&] { DoWhile(body, condition); });
}

void Function::Repeat(const Int& count, Body body) {
  if (count.AsConstant() == 1) return Scope(body);
  If(count, [&] {
    const IntVariable left = Let(count);
    DoWhile(
        [&] {
          body();
          left.Advance(-1);
        },
        left);
  });
}

void Function::Call(const Int& slot, const Int& arguments) {
  arguments.AppendTo(statements_);
  slot.AppendTo(statements_);
  Append(statements_, Op::CallIndirect, /* the one type */ 0);
  AppendUnsigned(statements_, /* the one table */ 0);
}

Vec Function::Constant(float value) {
  if (std::bit_cast<uint32_t>(value) == 0) return Let(Zero());
  return Let(LoadSplat(static_cast<int32_t>(constants_->Find(std::bit_cast<uint32_t>(value)))));
}

Vec Function::DoubleConstant(double value) {
  return Let(LoadSplat(static_cast<int32_t>(constants_->Find(std::bit_cast<uint64_t>(value))), sizeof value));
}

Vec Function::LaneMask(const Int& lanes, int width) {
  const Int firstZero = static_cast<int32_t>(ConstantPool::MaskTable()) + (ConstantPool::kMaskLanes * kFloatBytes);
  return Load(Hold(firstZero - (lanes * kFloatBytes)), width);
}

Vec Function::MulAdd(const Vec& a, const Vec& b, const Vec& addend) const {
  return target_.hasRelaxedSimd ? Apply(SimdOp::RelaxedMulAdd, {&a, &b, &addend}) : addend + (a * b);
}

Vec Function::Select(const Vec& mask, const Vec& ifSet, const Vec& ifClear) const {
  return Apply(target_.hasRelaxedSimd ? SimdOp::RelaxedLaneSelect : SimdOp::BitSelect, {&ifSet, &ifClear, &mask});
}

Vec Function::AddDotsOfBytes(const Vec& weights, const Vec& bytes, DataType type, const Vec& addend) const {
  if (target_.hasRelaxedSimd && target_.dotBytes == type) {
    return Apply(SimdOp::RelaxedDotOfBytes, {&weights, &bytes, &addend});
  }
  return AddPlainDotsOfBytes(weights, bytes, type, addend);
}

Vec Function::AddPlainDotsOfBytes(const Vec& weights, const Vec& bytes, DataType type, const Vec& addend) {
  const SimdOp widen = type == DataType::Int8 ? SimdOp::ShiftRight16 : SimdOp::ShiftRight16Unsigned;
  const auto ofUpperBytes = [&](const Vec& a, const Vec& b) {
    return DotOfPairs(Shift(a, 8, SimdOp::ShiftRight16), Shift(b, 8, widen));
  };
  const Vec lower = ofUpperBytes(Shift(weights, 8, SimdOp::ShiftLeft16), Shift(bytes, 8, SimdOp::ShiftLeft16));
  return AddIntegers(addend, AddIntegers(lower, ofUpperBytes(weights, bytes)));
}

void Function::AppendStore(const Int& address, Snippet value, SimdOp op) {
  const uint32_t offset = address.AppendAsAddress(statements_);
  statements_ += value;
  Append(statements_, op);
  AppendUnsigned(statements_, /* promising no alignment */ 0);
  AppendUnsigned(statements_, offset);
}

void Function::Store(const Int& address, const Vec& value) {
  for (int i = 0; i < value.Width(); ++i) AppendStore(address + (i * kVectorBytes), value.PartCode(i), SimdOp::Store);
}

void Function::StorePart(const Int& address, const Vec& value, int start, int bytes) {
  constexpr std::array kOps = {SimdOp::Store8Lane, SimdOp::Store16Lane, SimdOp::Store32Lane, SimdOp::Store64Lane};
  AppendStore(address + start, value.PartCode(0),
              kOps.at(static_cast<size_t>(std::countr_zero(static_cast<unsigned>(bytes)))));
  statements_.push_back(static_cast<char>(start / bytes));
}

void Function::StoreBytes(const Int& address, const Vec& value, int bytes) {
  if (bytes == kVectorBytes) return Store(address, value);
  const Vec held = Let(value);
  for (int done = 0, size = kVectorBytes / 2; size > 0; done += bytes & size, size /= 2) {
    if ((bytes & size) != 0) StorePart(address, held, done, size);
  }
}

void Function::Store(const Int& address, const Vec& value, const Int& count, int elementBytes) {
  if (const auto known = count.AsConstant()) {
    for (int done = 0, total = *known * elementBytes; done < total; done += kVectorBytes) {
      StoreBytes(address + done, value.Part(done / kVectorBytes), std::min(total - done, kVectorBytes));
    }
    return;
  }
  const Vec held = Let(value);
  for (int lane = 0; lane < kLanes; ++lane)
    If(lane < count, [&] { StorePart(address, held, lane * elementBytes, elementBytes); });
}

}  // namespace weft::codegen
