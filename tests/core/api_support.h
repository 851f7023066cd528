// What the tests of the public API share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "weft/weft.h"

namespace weft::api_test {

inline Tensor Floats(Shape shape, const std::vector<float>& values) {
  return Tensor::CopyOf({.shape = std::move(shape)}, values);
}

template <class T = float>
std::vector<T> ElementsOf(const Tensor& tensor) {
  const std::span<T> elements = tensor.Elements<T>();
  return {elements.begin(), elements.end()};
}

inline NetworkId Load(Runtime& runtime, const Network& network, const OptimizerOptions& options = {}) {
  return runtime.LoadNetwork(Optimize(network, {"CpuRef"}, runtime.GetDeviceSpec(), options));
}

inline testing::AssertionResult Contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "there is no " << part << " in " << text;
}

inline testing::AssertionResult Fails(const std::function<void()>& action, ErrorCode code, const std::string& part) {
  try {
    action();
  } catch (const Error& error) {
    if (error.Code() != code) return testing::AssertionFailure() << "wrong code for: " << error.what();
    return Contains(error.what(), part);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace weft::api_test
