#include "ahead/compile.h"

#include <algorithm>

#include "ahead/hosts.h"
#include "ahead/obstacles.h"
#include "ahead/variant.h"
#include "inspection/json.h"

namespace weft::ahead {
namespace {

/// FNV-1a. The files of one compiling all hold it, so that a stale one from a cache is noticed.
uint32_t Fingerprint(uint32_t hash, std::string_view bytes) {
  constexpr uint32_t kPrime = 16777619;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * kPrime;
  return hash;
}

std::string BytesToJson(const Code& bytes) {
  std::vector<std::string> items;
  for (const char byte : bytes) items.push_back(json::Integer(static_cast<uint8_t>(byte)));
  return json::Array(items);
}

}  // namespace

CompiledModel Compile(const Network& network, const FixedInputs& inputs, const StateOptions& state) {
  const Network fixed = Specialize(network, inputs);
  RefuseGrowingState(fixed, state);
  const std::vector<Host> hosts = ListHosts();
  Shared shared;
  std::deque<Variant> variants;
  for (const Host& host : hosts) variants.emplace_back(fixed, host.target, state, shared);
  CompiledModel compiled{.weights = shared.pieces.LayOut(variants.size())};

  json::Members modulesByHost;
  for (size_t i = 0; i < hosts.size(); ++i) {
    Code module = variants[i].Finish();
    const auto same = std::ranges::find(compiled.modules, module, &std::pair<std::string, Code>::second);
    const bool isNew = same == compiled.modules.end();
    modulesByHost.emplace_back(hosts[i].name, json::String(isNew ? hosts[i].name : same->first));
    if (isNew) compiled.modules.emplace_back(hosts[i].name, std::move(module));
  }

  json::Members members = shared.ports;
  members.emplace_back("guards", json::Array(shared.guards));
  members.emplace_back("modules", json::Object(modulesByHost));
  members.emplace_back("probes", json::Array({BytesToJson(Probe(/*isRelaxed=*/true)), BytesToJson(Probe(false))}));

  constexpr uint32_t kFirstHash = 2166136261;
  uint32_t fingerprint = Fingerprint(Fingerprint(kFirstHash, json::Object(members)), compiled.weights);
  for (const auto& [name, module] : compiled.modules) fingerprint = Fingerprint(fingerprint, module);
  const Code stamp = AsCode(std::span(&fingerprint, 1));
  compiled.weights += stamp;
  for (auto& [name, module] : compiled.modules) AppendCustomSection(module, "weftnn", stamp);
  members.emplace_back("fingerprint", json::Integer(fingerprint));
  members.emplace_back("weightBytes", json::Integer(std::ssize(compiled.weights)));
  compiled.description = json::Object(members);
  return compiled;
}

}  // namespace weft::ahead
