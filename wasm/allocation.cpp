// Replaces the library's operator new with one whose failure tells the size.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <new>
#include <string_view>

namespace {

/// It holds its own text, since there may be no memory left for a string.
class AllocationFailure final : public std::bad_alloc {
 public:
  explicit AllocationFailure(size_t bytes) {
    char* next = std::ranges::copy(std::string_view("out of memory: "), text_.data()).out;
    next = std::to_chars(next, text_.data() + text_.size(), bytes).ptr;
    std::ranges::copy(std::string_view(" more bytes were needed"), next);
  }

  const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 64> text_{};
};

}  // namespace

// The library's operator delete calls free.
void* operator new(size_t bytes) {  // NOLINT(misc-new-delete-overloads)
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw AllocationFailure(bytes);
  return memory;
}
