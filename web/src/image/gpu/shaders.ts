// The WGSL. Each `Settings` is written by the `settingsFor` of the file that uses it. Nothing is interpolated, so that
// a bundler can drop the text.

/** A thread makes one word of the tensor. It blends a pixel's samples, and looks its level up as `fill` does. */
export const SAMPLING_SHADER = `
struct Settings {
  background: vec4f,
  inside: vec4f,
  toImage: mat3x2f,
  imageSize: vec2f,
  samples: vec2u,
  width: u32, channels: u32, pixelStep: u32, channelStep: u32,
  length: u32, elementBytes: u32, isBgr: u32,
  levels: array<u32>,
}
@group(0) @binding(0) var<storage, read_write> tensor: array<u32>;
@group(0) @binding(1) var<storage> s: Settings;
@group(0) @binding(2) var picture: texture_2d<f32>;
@group(0) @binding(3) var blender: sampler;

fn colorAt(corner: vec2f) -> vec3u {
  var sum = vec4f();
  if all(corner >= s.inside.xy) && all(corner < s.inside.zw) {
    let samples = vec2f(s.samples);
    let reach = max(abs(s.toImage[0] / samples.x) + abs(s.toImage[1] / samples.y), vec2f(1e-9));
    for (var i = 0u; i < s.samples.x * s.samples.y; i++) {
      let at = s.toImage * vec3f(corner + (vec2f(vec2u(i % s.samples.x, i / s.samples.x)) + 0.5) / samples, 1);
      let covered = saturate(at / reach + 0.5) - saturate((at - s.imageSize) / reach + 0.5);
      let clamped = clamp(at, vec2f(0.5), s.imageSize - 0.5) / vec2f(textureDimensions(picture));
      sum += covered.x * covered.y * textureSampleLevel(picture, blender, clamped, 0);
    }
    sum /= samples.x * samples.y;
  }
  return vec3u(clamp(255 * sum.rgb + (1 - sum.a) * s.background.rgb + 0.5, vec3f(), vec3f(255)));
}

fn levelOf(element: u32) -> u32 {
  let channel = element / s.channelStep % s.channels;
  let pixel = element / s.pixelStep % (s.length / s.channels);
  let color = colorAt(vec2f(vec2u(pixel % s.width, pixel / s.width)));
  if s.channels == 1 { return (dot(color, vec3u(19595, 38470, 7471)) + 32768) >> 16; }
  return 256 * channel + color[select(channel, 2 - channel, s.isBgr == 1)];
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let first = 4 * (id.x + 64 * groups.x * id.y);
  let end = min(first + 4, s.length * s.elementBytes);
  let stride = min(s.elementBytes, 4);
  var word = 0u;
  for (var byte = first; byte < end; byte += stride) {
    let at = levelOf(byte / s.elementBytes) * s.elementBytes + byte % s.elementBytes;
    word = insertBits(word, s.levels[at / 4] >> (at % 4 * 8), byte % 4 * 8, stride * 8);
  }
  if first < end { tensor[first / 4] = word; }
}`;

/** A GPU may assume that no float is NaN, so `valueAt` tells that by the bits, in its second component. */
export const PAINTING_SHADER = `
struct Settings {
  low: f32, high: f32, threshold: f32,
  bits: u32, isFloat: u32, isSigned: u32,
  width: u32, channels: u32, pixelStep: u32, channelStep: u32,
  hasClasses: u32, classes: u32, channel: u32, hasThreshold: u32,
  colors: array<u32>,
}
@group(0) @binding(0) var<storage> mask: array<u32>;
@group(0) @binding(1) var<storage> s: Settings;

fn floatOf(word: u32, bits: u32, exponentBits: u32) -> vec2f {
  let fractionBits = bits - 1 - exponentBits;
  let top = (1u << exponentBits) - 1;
  let exponent = (word >> fractionBits) & top;
  let fraction = extractBits(word, 0, fractionBits);
  let power = i32(max(exponent, 1)) - i32(top / 2);
  let size = ldexp(f32(min(exponent, 1)) + f32(fraction) / f32(1u << fractionBits), clamp(power, -126, 126));
  let finite = select(select(size, 2e-38 * f32(exponent + fraction > 0), power < -125), 3e38, exponent == top);
  return vec2f(select(finite, -finite, word >> (bits - 1) == 1), f32(exponent == top && fraction > 0));
}

fn valueAt(element: u32) -> vec2f {
  let byte = element * (s.bits / 8);
  let word = mask[byte / 4];
  let bits = min(s.bits, 32);
  let own = extractBits(word, byte % 4 * 8, bits);
  if s.bits == 64 {
    let upper = mask[byte / 4 + 1];
    if s.isFloat == 1 { return floatOf(upper, 32, 11); }
    if s.isSigned == 1 && i32(upper) < 0 { return vec2f(-f32(~upper) * 0x1p32 - f32(~word) - 1, 0); }
    return vec2f(f32(upper) * 0x1p32 + f32(word), 0);
  }
  if s.isFloat == 1 { return floatOf(own, bits, select(8u, 5u, bits == 16)); }
  return vec2f(select(f32(own), f32(extractBits(i32(word), byte % 4 * 8, bits)), s.isSigned == 1), 0);
}

fn colorOfClass(first: u32) -> vec4f {
  var highest = valueAt(first);
  var best = select(0, select(highest.x, -1, highest.y > 0), s.channels == 1);
  for (var channel = 1u; channel < s.channels; channel++) {
    let value = valueAt(first + channel * s.channelStep);
    if value.x > highest.x && value.y + highest.y == 0 {
      highest = value;
      best = f32(channel);
    }
  }
  if best < 0 || best >= f32(s.classes) || best != floor(best) { return vec4f(); }
  return unpack4x8unorm(s.colors[u32(best)]);
}

fn colorOfStrength(first: u32) -> vec4f {
  let value = valueAt(first + s.channel * s.channelStep);
  let within = clamp(value.x, min(s.low, s.high), max(s.low, s.high));
  let strength = select((within - s.low) / (s.high - s.low), f32(value.x > s.threshold), s.hasThreshold == 1);
  return unpack4x8unorm(s.colors[0]) * vec4f(1, 1, 1, strength * (1 - value.y));
}

@vertex
fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, 0, 1);
}

@fragment
fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let first = (u32(at.y) * s.width + u32(at.x)) * s.pixelStep;
  var color: vec4f;
  if s.hasClasses == 1 { color = colorOfClass(first); } else { color = colorOfStrength(first); }
  return vec4f(color.rgb * color.a, color.a);
}`;
