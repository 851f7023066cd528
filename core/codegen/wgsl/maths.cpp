#include "codegen/wgsl/maths.h"

#include <array>

namespace weft::wgsl {
namespace {

constexpr std::string_view kKeyword = "fn ";

constexpr auto kFunctions = std::to_array<std::string_view>({
    "fn m_bits(x: vec4f) -> vec4u { return bitcast<vec4u>(x); }\n",
    // WGSL refuses a constant that is not finite, but not a function that returns one.
    "fn m_float(bits: u32) -> vec4f { return vec4f(bitcast<f32>(bits)); }\n",
    "fn m_size(x: vec4f) -> vec4u { return m_bits(x) & vec4u(0x7fffffffu); }\n",
    "fn m_exponent(x: vec4f) -> vec4u { return m_size(x) >> vec4u(23u); }\n",
    "fn m_mantissa(x: vec4f) -> vec4u { return (m_bits(x) & vec4u(0x7fffffu)) | vec4u(0x800000u); }\n",
    "fn m_isNan(x: vec4f) -> vec4<bool> { return m_size(x) > vec4u(0x7f800000u); }\n",
    "fn m_isFinite(x: vec4f) -> vec4<bool> { return m_size(x) < vec4u(0x7f800000u); }\n",
    "fn m_isNormal(x: vec4f) -> vec4<bool> { return m_exponent(x) - 1u < vec4u(254u); }\n",
    "fn m_areNumbers(a: vec4f, b: vec4f) -> vec4<bool> { return !(m_isNan(a) | m_isNan(b)); }\n",
    "fn m_nanIf(y: vec4f, isNan: vec4<bool>) -> vec4f { return select(y, m_float(0x7fc00000u), isNan); }\n",
    "fn m_keepNan(y: vec4f, x: vec4f) -> vec4f { return select(y, x, m_isNan(x)); }\n",
    // `y`, negated where `x` has its sign set.
    R"(fn m_flip(y: vec4f, x: vec4f) -> vec4f {
  return bitcast<vec4f>(m_bits(y) ^ (m_bits(x) & vec4u(0x80000000u)));
}
)",
    "fn m_max(a: vec4f, b: vec4f) -> vec4f { return m_nanIf(max(a, b), !m_areNumbers(a, b)); }\n",
    "fn m_min(a: vec4f, b: vec4f) -> vec4f { return m_nanIf(min(a, b), !m_areNumbers(a, b)); }\n",
    // As integers, the numbers from -0 to minus infinity come before all else, NaN included.
    "fn m_relu(x: vec4f) -> vec4f { return select(x, vec4f(), bitcast<vec4i>(x) <= vec4i(-0x800000)); }\n",
    R"(fn m_clamp(x: vec4f, low: f32, high: f32) -> vec4f {
  return m_keepNan(min(max(x, vec4f(low)), vec4f(high)), x);
}
)",

    // A GPU multiplies by the reciprocal, so 41 / 41 may be below 1, and the reciprocal of a huge number is 0. The
    // remainder of the mantissas is small, so 32 bits that wrap give it exactly, and it corrects the quotient.
    R"(fn m_divide(dividend: vec4f, divisor: vec4f) -> vec4f {
  let scale = select(vec4f(1), vec4f(0.25), m_exponent(divisor) > vec4u(252u));
  let a = dividend * scale;
  let b = divisor * scale;
  let q = a / b;
  let shift = m_exponent(a) + 150u - m_exponent(q) - m_exponent(b);
  let rest = vec4i((m_mantissa(a) << shift) - m_mantissa(q) * m_mantissa(b));
  let unit = bitcast<vec4f>((m_bits(q) & vec4u(0xff800000u)) - 0xb800000u);
  let exact = (vec4f(m_mantissa(q)) + vec4f(rest) / vec4f(m_mantissa(b))) * unit;
  return select(q, exact, m_isNormal(a) & m_isNormal(b) & (m_exponent(q) - 24u < vec4u(231u)));
}
)",
    // A step of Newton's makes the root of a square whole.
    R"(fn m_sqrt(x: vec4f) -> vec4f {
  let root = sqrt(x);
  return m_nanIf(select(x, 0.5 * (root + m_divide(x, root)), m_isNormal(x)), x < vec4f());
}
)",
    // Long division of the mantissas, eight bits at a time.
    R"(fn m_remainder(a: vec4f, b: vec4f) -> vec4f {
  let isKept = m_size(a) < m_size(b);
  var left = select(m_exponent(a) - m_exponent(b), vec4u(), isKept);
  var rest = m_mantissa(a) % m_mantissa(b);
  while (any(left > vec4u())) {
    let shift = min(left, vec4u(8u));
    rest = (rest << shift) % m_mantissa(b);
    left -= shift;
  }
  let size = vec4f(rest) * 0x1p-23f * bitcast<vec4f>(m_exponent(b) << vec4u(23u));
  return m_nanIf(select(m_flip(size, a), a, isKept), !m_isFinite(a) | m_isNan(b) | (m_size(b) == vec4u()));
}
)",
    R"(fn m_modulo(a: vec4f, b: vec4f) -> vec4f {
  let rest = m_remainder(a, b);
  return select(rest, rest + b, m_flip(rest, b) < vec4f());
}
)",

    // It never overflows, since the exponent is never above 0.
    R"(fn m_sigmoid(x: vec4f) -> vec4f {
  let e = exp(-abs(x));
  return m_keepNan(select(vec4f(1), e, x < vec4f()) / (1 + e), x);
}
)",
    R"(fn m_tanh(x: vec4f) -> vec4f {
  let e = exp(-2 * abs(x));
  let s = x * x;
  let near = x * (1 + s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835)))));
  return select(m_flip((1 - e) / (1 + e), x), near, (s < vec4f(0.09)) | m_isNan(x));
}
)",
    // The built-in loses digits as x grows, so whole powers of 2 are taken out first.
    R"(fn m_exp(x: vec4f) -> vec4f {
  let n = round(clamp(x, vec4f(-87), vec4f(88)) * 1.44269504);
  let y = exp(x - n * 0.693145752 - n * 1.42860682e-6) * bitcast<vec4f>(vec4u(n + 127) << vec4u(23u));
  return m_keepNan(select(y, m_float(0x7f800000u), x > vec4f(88.72283)), x);
}
)",
    // exp(x) - 1, for x up to 0.
    "fn m_expMinusOne(x: vec4f) -> vec4f { let t = m_tanh(0.5 * x); return 2 * t / (1 - t); }\n",
    // Squaring half of it reaches the largest float, which exp(x) overflows before.
    "fn m_cosh(x: vec4f) -> vec4f { let r = m_exp(0.5 * abs(x)); return 0.5 * r * r + 0.5 * exp(-abs(x)); }\n",
    // A minimax fit. Its tails are exactly -1 and 1, which GELU needs to vanish for negative inputs.
    R"(fn m_erf(x: vec4f) -> vec4f {
  let s = x * x;
  let p = 1.12837911 + s * (0.19354561 + s * (0.0531018227 + s * (0.0038833695 + s * (0.000284566835 + s * 1.98678254e-6))));
  let q = 1 + s * (0.504857898 + s * (0.115350232 + s * (0.0152073009 + s * (0.00118557806 + s * 3.74202245e-5))));
  let y = x * p / q;
  return m_keepNan(select(y, sign(x), (s > vec4f(15.3)) | (abs(y) > vec4f(1))), x);
}
)",

    // log((1 + t) / (1 - t)), for t within a third of 0.
    R"(fn m_logRatio(t: vec4f) -> vec4f {
  let s = t * t;
  return t * (2 + s * (2.0 / 3 + s * (2.0 / 5 + s * (2.0 / 7 + s * (2.0 / 9 + s * (2.0 / 11 + s * (2.0 / 13)))))));
}
)",
    // The logarithm of x to the base whose own is `1 / perNat`, and which makes that of 2 `perBit`.
    R"(fn m_logarithm(x: vec4f, perBit: f32, perNat: f32) -> vec4f {
  let isTiny = m_exponent(x) == vec4u();
  let bits = vec4i(select(m_size(x), m_bits(vec4f(m_size(x))), isTiny));
  let n = (bits - 0x3f3504f3) >> vec4u(23u);
  let m = bitcast<vec4f>(bits - (n << vec4u(23u)));
  let y = vec4f(select(n, n - 149, isTiny)) * perBit + m_logRatio((m - 1) / (m + 1)) * perNat;
  return select(m_nanIf(select(x, y, m_isFinite(x)), bitcast<vec4i>(x) < vec4i()), m_float(0xff800000u), bits == vec4i());
}
)",
    "fn m_log(x: vec4f) -> vec4f { return m_logarithm(x, 0.693147181, 1); }\n",
    R"(fn m_logOnePlus(x: vec4f) -> vec4f {
  return select(m_log(1 + x), m_logRatio(x / (2 + x)), abs(x) < vec4f(0.5));
}
)",
    "fn m_softplus(x: vec4f) -> vec4f { let e = exp(-abs(x)); return m_relu(x) + m_logRatio(e / (2 + e)); }\n",
    // From 4096 on, these two grow as the logarithm does, and a square could overflow.
    R"(fn m_asinh(x: vec4f) -> vec4f {
  let a = abs(x);
  return m_flip(select(m_log(a) + 0.693147181, m_logOnePlus(a + a * a / (1 + sqrt(1 + a * a))), a < vec4f(4096)), x);
}
)",
    R"(fn m_acosh(x: vec4f) -> vec4f {
  let a = x - 1;
  return m_nanIf(select(m_log(x) + 0.693147181, m_logOnePlus(a + sqrt(a * (x + 1))), x < vec4f(4096)), a < vec4f());
}
)",
    // Small whole powers and their halves are products, so that 10 squared is 100.
    R"(fn m_power(x: vec4f, y: vec4f) -> vec4f {
  let a = abs(x);
  let isProduct = (fract(2 * y) == vec4f()) & (abs(y) <= vec4f(32));
  let isWhole = floor(y) == y;
  var size = select(m_sqrt(a), vec4f(1), isWhole);
  var square = a;
  for (var left = vec4u(select(vec4f(), abs(y), isProduct)); any(left > vec4u()); left /= 2u) {
    size = select(size, size * square, left % 2u > vec4u());
    square *= square;
  }
  size = select(size, m_divide(vec4f(1), size), y < vec4f());
  if (!all(isProduct)) {
    let bits = y * m_logarithm(a, 1, 1.44269504);
    size = select(select(exp2(bits), m_float(0x7f800000u), bits >= vec4f(128)), size, isProduct);
  }
  size = select(size, vec4f(1), m_size(x) == vec4u(0x3f800000u));
  size = select(size, m_flip(size, x), isWhole & (floor(0.5 * y) != 0.5 * y));
  let isNan = !m_areNumbers(x, y) | ((x < vec4f()) & m_isFinite(x) & !isWhole);
  return select(m_nanIf(size, isNan), vec4f(1), (m_size(y) == vec4u()) | (m_bits(x) == vec4u(0x3f800000u)));
}
)",

    // 32 bits of 1 / (2 pi), from `first - 32` bits after the point.
    R"(fn m_turnBits(first: vec4u) -> vec4u {
  var words = array(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);
  let k = first / 32u;
  let high = vec4u(words[k.x], words[k.y], words[k.z], words[k.w]);
  let low = vec4u(words[k.x + 1u], words[k.y + 1u], words[k.z + 1u], words[k.w + 1u]);
  return (high << (first % 32u)) | ((low / 2u) >> (31u - first % 32u));
}
)",
    // The sine of |x| and some quarter turns. Whole turns fall off the top of an integer product, however large x is.
    R"(fn m_sine(x: vec4f, quarters: u32) -> vec4f {
  let isSmall = abs(x) < vec4f(0.78);
  let first = max(m_exponent(x), vec4u(118u)) - 118u;
  let m = m_mantissa(x);
  let next = m_turnBits(first + 32u);
  let low = m * (next >> vec4u(24u));
  let turns = m * m_turnBits(first) + low / 256u;
  let rest = (vec4f(low % 256u) + vec4f(m) * vec4f(next % 0x1000000u) * 0x1p-24f) / 256;
  let nearest = select((turns + 0x20000000u) >> vec4u(30u), vec4u(), isSmall);
  let r = select((vec4f(vec4i(turns - (nearest << vec4u(30u)))) + rest) * 1.46291808e-9, abs(x), isSmall);
  let s = r * r;
  let sine = r * (1 + s * (-1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s * (1.0 / 362880)))));
  let cosine = 1 + s * (-0.5 + s * (1.0 / 24 + s * (-1.0 / 720 + s * (1.0 / 40320))));
  let quadrant = nearest + quarters;
  let y = select(sine, cosine, quadrant % 2u > vec4u());
  return m_nanIf(select(y, -y, quadrant % 4u > vec4u(1u)), !m_isFinite(x));
}
)",
    // Two infinities have a slope of 1, and two zeros one of 0.
    R"(fn m_atan2(y: vec4f, x: vec4f) -> vec4f {
  let rise = min(abs(x), abs(y));
  let slope = select(m_divide(rise, max(abs(x), abs(y))), sign(rise), m_size(x) == m_size(y));
  let isSteep = slope > vec4f(0.414);
  let t = select(slope, (slope - 1) / (slope + 1), isSteep);
  let s = t * t;
  let tail = -1.0 / 7 + s * (1.0 / 9 + s * (-1.0 / 11 + s * (1.0 / 13 + s * (-1.0 / 15))));
  var angle = t * (1 + s * (-1.0 / 3 + s * (0.2 + s * tail))) + select(vec4f(), vec4f(0.785398163), isSteep);
  angle = select(angle, 1.57079633 - angle, m_size(y) > m_size(x));
  angle = select(angle, 3.14159265 - angle, bitcast<vec4i>(x) < vec4i());
  return m_nanIf(m_flip(angle, y), !m_areNumbers(x, y));
}
)",
});

}  // namespace

void AddMathsFor(Shader& shader, std::string_view code) {
  // The code that calls them is in the outline already.
  if (shader.IsOutline()) return;
  for (size_t start = 0; (start = code.find("m_")) != std::string_view::npos; code.remove_prefix(start + 1)) {
    const std::string_view call = code.substr(start, code.find('(', start) + 1 - start);
    for (const std::string_view function : kFunctions) {
      if (call.empty() || !function.substr(kKeyword.size()).starts_with(call)) continue;
      shader.AddOnce(function.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): each is a whole literal
      AddMathsFor(shader, function.substr(function.find('(')));
    }
  }
}

}  // namespace weft::wgsl
