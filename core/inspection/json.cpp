#include "inspection/json.h"

#include <cmath>

#include "base/real_text.h"
#include "base/text.h"
#include "graph/inference.h"

namespace weft::json {

std::string String(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code < ' ') {
      quoted.append("\\u00").append({kDigits[code / 16], kDigits[code % 16]});
      continue;
    }
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

std::string Integer(int64_t number) { return std::to_string(number); }

std::string Real(double number) {
  if (std::isnan(number)) return String("NaN");
  if (std::isinf(number)) return String(number > 0 ? "Infinity" : "-Infinity");
  return FormatReal(number, 15);
}

std::string Bool(bool value) { return value ? "true" : "false"; }

std::string Array(const std::vector<std::string>& items) { return '[' + Join(items, ",") + ']'; }

std::string Strings(const std::vector<std::string>& texts) {
  std::vector<std::string> items = texts;
  for (std::string& item : items) item = String(item);
  return Array(items);
}

std::string Object(const Members& members) {
  size_t size = 0;
  for (const auto& [key, value] : members) size += key.size() + value.size() + std::size(R"("":,)");
  std::string text = "{";
  text.reserve(size);
  for (const auto& [key, value] : members) text.append(text.size() > 1 ? "," : "").append(String(key) += ':') += value;
  text += '}';
  return text;
}

Members MembersOf(const TensorInfo& info) {
  std::vector<std::string> sizes;
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    const bool hasName = axis < info.dimensionNames.size() && !info.dimensionNames[axis].empty();
    sizes.push_back(info.shape[axis] == kOpen && hasName ? String(info.dimensionNames[axis])
                                                         : Integer(info.shape[axis]));
  }
  Members members = {{"type", String(NameOf(info.type))}, {"shape", Array(sizes)}};
  if (!info.hasRank) members.emplace_back("hasRank", Bool(false));
  if (const Quantization& quantization = info.quantization; !quantization.scales.empty()) {
    std::vector<std::string> scales;
    for (const double scale : quantization.scales) scales.push_back(Real(scale));
    members.emplace_back("quantization", Object({{"scales", Array(scales)},
                                                 {"zeroPoints", Text(quantization.zeroPoints)},
                                                 {"axis", Integer(quantization.axis)}}));
  }
  return members;
}

std::string PortOf(const Layer& layer, const TensorInfo& info) {
  Members members = MembersOf(info);
  members.emplace(members.begin(), "name", String(KeyOf(layer)));
  members.emplace_back("bindingId", Integer(BindingIdOf(layer)));
  if (const auto* output = layer.GetDescriptor().If<OutputDescriptor>()) {
    std::vector<std::string> labels;
    for (const int64_t number : output->numberLabels) labels.push_back(Integer(number));
    const std::string& text = output->textLabels;
    for (size_t start = 0; start < text.size();) {
      const std::string_view label(&text[start]);
      labels.push_back(String(label));
      start += label.size() + 1;
    }
    if (!labels.empty()) members.emplace_back("labels", Array(labels));
  }
  return Object(members);
}

}  // namespace weft::json
