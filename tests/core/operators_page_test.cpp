// Keeps the lists in docs/operators.md equal to the code's. With WEFT_UPDATE_DOCS set, it writes them.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "formats/onnx/rare/rare_operators.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft {
namespace {

std::string Paragraph(const std::vector<std::string_view>& names) {
  const std::set<std::string_view> sorted(names.begin(), names.end());
  EXPECT_EQ(sorted.size(), names.size()) << "an operator has two lowerings";
  constexpr size_t kWidth = 120;
  std::string text;
  std::string line;
  for (const std::string_view name : sorted) {
    const std::string item = Text("`", name, name == *sorted.rbegin() ? "`" : "`,");
    if (line.size() + item.size() >= kWidth) text += std::exchange(line, "") + "\n";
    line += (line.empty() ? "" : " ") + item;
  }
  return text + line + "\n";
}

template <typename Lowering>
std::vector<std::string_view> NamesOf(const std::vector<const Lowering*>& common,
                                      const std::vector<const Lowering*>& rare) {
  std::vector<std::string_view> names;
  for (const Lowering* lowering : common) names.push_back(lowering->name);
  for (const Lowering* lowering : rare) {
    EXPECT_EQ(std::ranges::count(rare, lowering->name, &Lowering::name), 1) << lowering->name;
    if (std::ranges::count(common, lowering->name, &Lowering::name) == 0) names.push_back(lowering->name);
  }
  return names;
}

std::string OnnxOperators(std::string_view prefix) {
  std::vector<std::string_view> names;
  for (const std::string_view name : NamesOf(onnx::ListLowerings(), onnx::ListRareLowerings())) {
    const size_t start = name.rfind('.') + 1;
    if (name.substr(0, start) == prefix) names.push_back(name.substr(start));
  }
  return Paragraph(names);
}

void FillSection(std::string& page, std::string_view title, const std::string& content) {
  const std::string opening = Text("<!-- generated: ", title, " -->");
  const size_t start = page.find(opening);
  const size_t end = page.find("<!-- end -->", start);
  ASSERT_NE(end, std::string::npos) << "there is no section " << title;
  page.replace(start, end - start, opening + "\n\n" + content + "\n");
}

TEST(OperatorsPage, ListsWhatTheCodeHas) {
  constexpr const char* kPath = "docs/operators.md";
  std::ostringstream stored;
  stored << std::ifstream(kPath).rdbuf();
  std::string page = stored.str();
  FillSection(page, "onnx", OnnxOperators(""));
  FillSection(page, "com.microsoft", OnnxOperators("com.microsoft."));
  FillSection(page, "ai.onnx.ml", OnnxOperators("ai.onnx.ml."));
  FillSection(page, "tflite", Paragraph(NamesOf(tflite::ListLowerings(), tflite::ListRareLowerings())));
  if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(kPath) << page);
  } else {
    EXPECT_TRUE(page == stored.str()) << kPath << " is out of date: run WEFT_UPDATE_DOCS=1 npm run test:core";
  }
}

}  // namespace
}  // namespace weft
