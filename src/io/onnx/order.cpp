#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "io/onnx/importer.h"
#include "io/onnx/node.h"

namespace tilewright::onnx_import {
namespace {

using NameList = std::vector<std::string_view>;

// Its inputs, and what the graphs in its attributes take from outside themselves.
NameList reads_of(const ::onnx::NodeProto& node) {
  NameList reads(node.input().begin(), node.input().end());
  for (const ::onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    const ::onnx::GraphProto& graph = attribute.g();
    std::unordered_set<std::string_view> own;
    NameList wanted;
    for (const auto& input : graph.input()) own.insert(input.name());
    for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
    for (const auto& output : graph.output()) wanted.emplace_back(output.name());
    for (const ::onnx::NodeProto& inner : graph.node()) {
      own.insert(inner.output().begin(), inner.output().end());
      std::ranges::copy(reads_of(inner), std::back_inserter(wanted));
    }
    std::ranges::copy_if(wanted, std::back_inserter(reads),
                         [&](std::string_view name) { return !own.contains(name); });
  }
  return reads;
}

}  // namespace

std::vector<int> execution_order(const NodeList& nodes) {
  std::unordered_map<std::string_view, int> writers;
  for (int n = 0; n < nodes.size(); ++n) {
    for (const std::string& name : nodes[n].output()) {
      if (name.empty() || writers.emplace(name, n).second) continue;
      throw Malformed{fmt::format("the tensor '{}' is written twice", name)};
    }
  }
  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<int> waits(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int n = 0; n < nodes.size(); ++n) {
    for (const std::string_view name : reads_of(nodes[n])) {
      const auto writer = writers.find(name);
      if (writer == writers.end()) continue;
      readers[writer->second].push_back(n);
      ++waits[n];
    }
    if (waits[n] == 0) ready.push(n);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : readers[order.back()]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  for (int n = 0; n < nodes.size(); ++n) {
    if (waits[n] == 0) continue;
    throw Malformed{fmt::format("the graph has a cycle: node {} ({} '{}') can never run", n,
                                nodes[n].op_type(), nodes[n].name())};
  }
  return order;
}

}  // namespace tilewright::onnx_import
