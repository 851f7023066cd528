// Builds a network, saves and reads it, and watches it run.
#include <weft/weft.h>

#include <algorithm>
#include <iostream>
#include <vector>

int main() try {
  weft::Network network;
  weft::Layer* input = network.AddInputLayer(0, "Input");
  weft::Layer* relu = network.AddActivationLayer({.function = weft::ActivationFunction::Relu}, "Activation:ReLu");
  weft::Layer* output = network.AddOutputLayer(0, "Output");
  input->GetOutputSlot(0).Connect(relu->GetInputSlot(0));
  relu->GetOutputSlot(0).Connect(output->GetInputSlot(0));
  input->GetOutputSlot(0).SetTensorInfo({.shape = {1, 1, 1, 5}, .type = weft::DataType::Float32});

  const std::vector<std::byte> file = weft::Serialize(network);

  weft::Runtime runtime;
  const weft::NetworkId id =
      runtime.LoadNetwork(weft::Optimize(weft::ParseModel(file), {"CpuRef"}, runtime.GetDeviceSpec(), {.debug = true}));
  runtime.RegisterDebugCallback(id, [](const weft::DebugEvent& event) {
    std::cout << event.layerName << ":";
    for (const float value : event.tensor.Elements<float>()) std::cout << ' ' << value;
    std::cout << '\n';
  });

  std::vector<float> values = {-2, -1, 0, 1, 2};
  const weft::BoundTensors results =
      runtime.EnqueueWorkload(id, {{0, weft::Tensor::ViewOf(runtime.GetInputTensorInfo(id, 0), values.data())}});
  runtime.UnloadNetwork(id);

  return std::ranges::equal(results.at(0).Elements<float>(), std::vector<float>{0, 0, 0, 1, 2}) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
