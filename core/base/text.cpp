#include "base/text.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/real_text.h"

namespace weft {
namespace {

std::string FormatList(const Ints& list, std::string_view minusOne) {
  std::vector<std::string> items;
  for (const int64_t item : list) items.push_back(item == kOpen ? std::string(minusOne) : std::to_string(item));
  return "[" + Join(items) + "]";
}

}  // namespace

std::string TextPiece::Format() const {
  return std::visit(Overloaded{
                        [](const char* text) { return std::string(text); },
                        [](const std::string_view* text) { return std::string(*text); },
                        [](const std::string* text) { return *text; },
                        [](int64_t number) { return std::to_string(number); },
                        [](double number) { return FormatReal(number, 6); },
                        [](DataType type) { return NameOf(type); },
                        [](const Ints* list) { return FormatList(*list, "-1"); },
                        [](const TensorInfo* info) {
                          return NameOf(info->type) + " " + (info->hasRank ? FormatList(info->shape, "?") : "[...]");
                        },
                    },
                    value_);
}

std::string JoinPieces(std::initializer_list<TextPiece> pieces) {
  std::string text;
  for (const TextPiece& piece : pieces) text += piece.Format();
  return text;
}

std::string Join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text.append(i == 0 ? "" : separator).append(items[i]);
  return text;
}

std::vector<std::string_view> SplitAtCommas(std::string_view list) {
  std::vector<std::string_view> items;
  for (size_t start = 0; (start = list.find_first_not_of(", ", start)) != std::string_view::npos;) {
    items.push_back(list.substr(start, list.find(',', start) - start));
    start += items.back().size();
  }
  return items;
}

std::vector<std::string> Enumeration::Names() const {
  std::vector<std::string> names;
  for (const std::string_view enumerator : SplitAtCommas(enumerators)) {
    names.emplace_back(enumerator).front() += 'a' - 'A';
  }
  return names;
}

}  // namespace weft
