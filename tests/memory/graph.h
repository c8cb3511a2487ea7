#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "memory/graph/network_plan.h"

namespace tilewright::testing {

// Builds a network from names. Operators go into the subgraph that was opened last.
class Graph {
 public:
  using Names = std::vector<std::string>;

  // Flat tensors of bytes.
  explicit Graph(const std::map<std::string, Count>& sizes) {
    for (const auto& [name, size] : sizes)
      network.tensors.push_back({.name = name, .shape = {{size}}});
  }

  int id(const std::string& name) const {
    return static_cast<int>(std::ranges::find(network.tensors, name, &Tensor::name) -
                            network.tensors.begin());
  }
  Tensor& operator[](const std::string& name) { return network.tensors.at(id(name)); }

  void subgraph(const Names& inputs, const Names& outputs) {
    network.subgraphs.push_back({.name = "g" + std::to_string(network.subgraphs.size()),
                                 .inputs = ids(inputs),
                                 .outputs = ids(outputs)});
  }

  Operator& op(const Names& inputs, const Names& outputs, const Names& scratch = {}) {
    return network.subgraphs.back().operators.emplace_back(
        Operator{.name = outputs.empty() ? "sink" : "make_" + outputs.front(),
                 .treatment = Treatment::not_modelled,
                 .inputs = ids(inputs),
                 .outputs = ids(outputs),
                 .scratch = ids(scratch)});
  }

  void view(const std::string& input, const std::string& output) {
    op({input}, {output}).treatment = Treatment::view;
  }

  // An input smaller than the output is broadcast.
  Operator& elementwise(const Names& inputs, const std::string& output) {
    const auto size = [&](const std::string& name) { return (*this)[name].shape.value().front(); };
    const Index all{.terms = {{0}}};
    Layer layer{.kind = LayerKind::elementwise,
                .dimensions = {{"i", size(output)}},
                .operands = {{.role = Role::output, .indices = {all}, .tensor = id(output)}}};
    for (const std::string& input : inputs) {
      layer.operands.push_back(
          {.indices = size(input) == size(output) ? std::vector{all} : std::vector<Index>{},
           .tensor = id(input)});
    }
    Operator& added = op(inputs, {output});
    added.treatment = Treatment::modelled;
    added.layers = {layer};
    return added;
  }

  void call(const std::string& kind, const Names& inputs, const Names& outputs,
            std::vector<int> callees) {
    Operator& added = op(inputs, outputs);
    added.op = kind;
    added.calls = std::move(callees);
  }

  // Each buffer as "name+view first-last".
  Names lives(const LiveRangeOptions& options = {}, std::size_t area = 0) const {
    const AreaRanges ranges = live_ranges(network, options).areas.at(area);
    Names lives;
    for (std::size_t b = 0; b < ranges.tensors.size(); ++b) {
      std::string names;
      for (const int t : ranges.tensors[b])
        names += (names.empty() ? "" : "+") + network.tensors[t].name;
      const Buffer& buffer = ranges.problem.buffers[b];
      lives.push_back(names + " " + std::to_string(buffer.first) + "-" +
                      std::to_string(buffer.last));
    }
    return lives;
  }

  // Each permission as "output on input".
  Names sharing(const LiveRangeOptions& options = {}) const {
    const AllocationProblem problem = live_ranges(network, options).areas.front().problem;
    Names pairs;
    for (const Sharing& pair : problem.sharing) {
      pairs.push_back(problem.buffers[pair.output].name + " on " +
                      problem.buffers[pair.input].name);
    }
    return pairs;
  }

  Count arena(const LiveRangeOptions& options = {}) const {
    return plan_network(network, {.ranges = options}).areas.front().allocation.arena;
  }

  Network network;

 private:
  std::vector<int> ids(const Names& names) const {
    std::vector<int> result;
    for (const std::string& name : names) result.push_back(name.empty() ? -1 : id(name));
    return result;
  }
};

}  // namespace tilewright::testing
