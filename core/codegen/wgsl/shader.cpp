#include "codegen/wgsl/shader.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/check.h"
#include "base/real_text.h"

namespace weft::wgsl {
namespace {

/// WGSL refuses a constant that is not finite, but not a function that returns one.
constexpr const char* kFromBits = "fn fromBits(bits: u32) -> f32 { return bitcast<f32>(bits); }\n";

bool IsNameCharacter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

template <class T>
void AppendBytes(std::string& text, T value) {
  text.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace

void Shader::Add(const char* text, Terms terms) {
  if (form_ == Form::Text) {
    const std::string filled = Fill(text, terms);
    text_ += filled;
    return;
  }
  AppendBytes(text_, text);
  for (const Term& term : terms) {
    if (const auto* piece = std::get_if<std::string_view>(&term.value)) {
      AppendBytes(text_, piece->size());
      text_ += *piece;
    } else if (const auto* size = std::get_if<Size>(&term.value)) {
      if (!size->IsFixed()) openSizes_.push_back(static_cast<uint32_t>(size->Now()));
      AppendBytes(text_, size->IsFixed() ? size->Now() : INT64_MIN);
    } else {
      AppendBytes(text_, *std::get_if<float>(&term.value));
    }
  }
}

void Shader::AddOnce(const char* text) {
  if (std::ranges::count(added_, text) > 0) return;
  added_.push_back(text);
  Add(text);
}

std::string Shader::AddFunction(const char* text, Terms terms) {
  std::string name = "f" + std::to_string(functionCount_++) + "_";
  // Spelling a term may add a function, which must not come between the name and the rest.
  if (form_ == Form::Text) {
    const std::string filled = Fill(text, terms);
    text_ += "\nfn " + name + filled + "\n";
  } else {
    Add(text, terms);
  }
  return name;
}

std::string Shader::Fill(std::string_view text, Terms terms) {
  std::vector<std::string> spelled;
  for (const Term& term : terms) spelled.push_back(Spell(term));
  std::string filled;
  for (size_t mark = 0; (mark = text.find('$')) != std::string_view::npos;) {
    filled += text.substr(0, mark);
    text.remove_prefix(mark + 1);
    const std::string_view name(text.begin(), std::ranges::find_if_not(text, IsNameCharacter));
    const Term* term = std::ranges::find_if(terms, [&](const Term& candidate) { return candidate.name == name; });
    if (term == terms.end()) Fail(ErrorCode::Internal, "a shader lacks the term '", name, "'");
    filled += spelled[static_cast<size_t>(term - terms.begin())];
    text.remove_prefix(name.size());
  }
  return filled += text;
}

std::string Shader::Finish() const {
  if (openSizes_.empty()) return text_;
  const std::string count = std::to_string((openSizes_.size() + 3) / 4);
  return "@group(0) @binding(0) var<uniform> sizes: array<vec4u, " + count + ">;\n" + text_;
}

std::string Shader::Spell(const Term& term) {
  if (const auto* piece = std::get_if<std::string_view>(&term.value)) return std::string(*piece);
  if (const auto* size = std::get_if<Size>(&term.value)) {
    const auto word = static_cast<uint32_t>(size->Now());
    if (size->IsFixed()) return std::to_string(word) + "u";
    const size_t slot = openSizes_.size();
    openSizes_.push_back(word);
    return "sizes[" + std::to_string(slot / 4) + "]." + "xyzw"[slot % 4];
  }
  const float number = *std::get_if<float>(&term.value);
  if (!std::isfinite(number)) {
    AddOnce(kFromBits);
    return "fromBits(" + std::to_string(std::bit_cast<uint32_t>(number)) + "u)";
  }
  // Nine digits tell floats apart, but those of the largest would round up to a number that is too large.
  return "(" + FormatReal(number, std::abs(number) < 1e38F ? 9 : 17) + "f)";
}

}  // namespace weft::wgsl
