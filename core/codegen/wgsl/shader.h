// Builds WGSL from templates, in which `$name` stands for a term.
//
// A decoder is bound again for each token, and its shaders come out as before. So a shader is first only outlined: it
// notes which templates it is made of and with which terms. It is written out if no pipeline has that outline yet.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include "codegen/wgsl/size.h"

namespace weft::wgsl {

/// Text is put in as it is, a size or an integer as a u32 that wraps if it is negative, and a float as an f32.
struct Term {
  Term(const char* termName, std::string_view text) : name(termName), value(text) {}
  Term(const char* termName, const char* text) : name(termName), value(std::string_view(text)) {}
  Term(const char* termName, Size size) : name(termName), value(size) {}
  template <std::integral T>
  Term(const char* termName, T number) : name(termName), value(Size(number)) {}
  Term(const char* termName, bool flag) : Term(termName, flag ? "true" : "false") {}
  Term(const char* termName, float number) : name(termName), value(number) {}

  const char* name;
  std::variant<std::string_view, Size, float> value;
};
using Terms = std::initializer_list<Term>;

class Shader {
 public:
  enum class Form : uint8_t { Outline, Text };

  explicit Shader(Form form) : form_(form) {}

  /// Adds declarations. An outline knows a template by its address, so it must be a literal.
  void Add(const char* text, Terms terms = {});
  /// For functions that many parts of a shader may call.
  void AddOnce(const char* text);
  /// Adds a function, given from its parameters on, such as "(i: u32) -> f32 { ... }", and returns its new name.
  std::string AddFunction(const char* text, Terms terms = {});
  /// A piece of code, to use as a term. It is written out even for an outline, so keep it short.
  std::string Fill(std::string_view text, Terms terms);

  bool IsOutline() const { return form_ == Form::Outline; }
  /// The values of the uniform buffer `sizes`, which is binding 0 unless there are none.
  const std::vector<uint32_t>& GetOpenSizes() const { return openSizes_; }
  std::string Finish() const;

 private:
  std::string Spell(const Term& term);

  Form form_;
  std::string text_;
  std::vector<const char*> added_;
  std::vector<uint32_t> openSizes_;
  int functionCount_ = 0;
};

}  // namespace weft::wgsl
