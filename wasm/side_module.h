// For the bindings of a side module, which can call any function of the core.
//
// It has its own copy of a type's typeinfo unless the core holds the only one. So Embind doesn't know `val` or
// `std::string` as types there, and `catch (const Error&)` misses the core's errors. Take and return numbers, convert
// values with values.h, and catch std::exception.
#pragma once

#include "binding.h"

/// Put before a function that JavaScript calls by this name. One that can throw must go through Guarded.
#define WEFT_EXPORT(name) extern "C" __attribute__((used, export_name(#name)))
/// Put before the declaration of a function that JavaScript supplies by this name.
#define WEFT_IMPORT(name) extern "C" __attribute__((import_module("host"), import_name(#name)))
