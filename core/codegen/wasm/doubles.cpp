#include "codegen/wasm/doubles.h"

namespace weft::codegen {

Doubles operator+(const Doubles& a, const Doubles& b) { return {Apply(SimdOp::DoubleAdd, {&a.bits, &b.bits})}; }
Doubles operator-(const Doubles& a, const Doubles& b) { return {Apply(SimdOp::DoubleSub, {&a.bits, &b.bits})}; }
Doubles operator*(const Doubles& a, const Doubles& b) { return {Apply(SimdOp::DoubleMul, {&a.bits, &b.bits})}; }
Doubles operator/(const Doubles& a, const Doubles& b) { return {Apply(SimdOp::DoubleDiv, {&a.bits, &b.bits})}; }

Doubles AtLeast(const Doubles& x, const Doubles& bound) {
  return {Apply(SimdOp::DoublePseudoMax, {&x.bits, &bound.bits})};
}

Doubles AtMost(const Doubles& x, const Doubles& bound) {
  return {Apply(SimdOp::DoublePseudoMin, {&x.bits, &bound.bits})};
}

Doubles Floor(const Doubles& x) { return {Apply(SimdOp::DoubleFloor, {&x.bits})}; }
Doubles Nearest(const Doubles& x) { return {Apply(SimdOp::DoubleNearest, {&x.bits})}; }

Doubles MulAdd(const Function& f, const Doubles& a, const Doubles& b, const Doubles& addend) {
  if (!f.GetTarget().hasRelaxedSimd) return addend + (a * b);
  return {Apply(SimdOp::RelaxedDoubleMulAdd, {&a.bits, &b.bits, &addend.bits})};
}

Doubles Let(Function& f, const Doubles& value) { return {f.Let(value.bits)}; }

Doubles Constant(Function& f, double value) { return {f.DoubleConstant(value)}; }

Doubles WidenLow(const Vec& x) { return {Apply(SimdOp::Promote, {&x})}; }
Vec NarrowLow(const Doubles& x) { return Apply(SimdOp::Demote, {&x.bits}); }

}  // namespace weft::codegen
