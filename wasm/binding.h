// What every binding shares. web/src/engine/bindings.ts declares the other side.
//
// Objects cross as addresses, which the TypeScript classes own. A failure becomes a JavaScript exception, and one that
// JavaScript throws in a callback unwinds the C++ frames on its way out.
#pragma once

#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <cstdint>
#include <exception>
#include <string>
#include <vector>

namespace weft::js {

using emscripten::val;
using Address = uintptr_t;

template <class T>
T& At(Address address) {
  return *reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline Address AddressOf(const void* object) { return reinterpret_cast<Address>(object); }

/// The functions that TypeScript offers to the bindings.
val Host();

/// Throws the failure in JavaScript, as an Error with a code.
[[noreturn]] void Raise(const std::exception& failure);

template <auto Function>
struct Guarded;
template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Guarded<Function> {
  static Result Call(Arguments... arguments) {
    try {
      return Function(arguments...);
    } catch (const std::exception& failure) {
      Raise(failure);
    }
  }
};

/// Take strings as `val`: Embind leaks a std::string argument when the call throws.
template <auto Function>
void Export(const char* name) {
  emscripten::function(name, &Guarded<Function>::Call);
}

}  // namespace weft::js
