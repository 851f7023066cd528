#include "codegen/wasm/snippets.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/memory.h"

namespace weft::codegen {
namespace {

class Blocks {
 public:
  void* Take(size_t bytes) {
    constexpr size_t kBlockBytes = 16 << 10;
    bytes += -bytes % alignof(Snippet);
    if (bytes > rest_.size()) {
      const size_t size = std::max(bytes, kBlockBytes);
      rest_ = {blocks_.emplace_back(AllocateBytes(static_cast<int64_t>(size))).get(), size};
    }
    return std::exchange(rest_, rest_.subspan(bytes)).data();
  }

 private:
  std::vector<std::shared_ptr<std::byte>> blocks_;
  std::span<std::byte> rest_;
};

Blocks& OwnBlocks() {
  thread_local Blocks blocks;
  return blocks;
}

}  // namespace

Snippet Keep(std::string_view code) {
  auto* copy = static_cast<char*>(OwnBlocks().Take(code.size()));
  return {copy, code.copy(copy, code.size())};
}

std::span<Snippet> NewSnippets(int count) {
  const auto size = static_cast<size_t>(count);
  const std::span snippets(static_cast<Snippet*>(OwnBlocks().Take(size * sizeof(Snippet))), size);
  std::ranges::uninitialized_value_construct(snippets);
  return snippets;
}

void FreeSnippets() { OwnBlocks() = {}; }

}  // namespace weft::codegen
