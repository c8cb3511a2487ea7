#include "io/tflite/bonds.h"

#include <algorithm>
#include <map>

namespace tilewright::tflite {
namespace {

// A CIRCULAR_BUFFER ends most runs early, so its place decides which operators run at all.
std::vector<bool> subgraphs_that_halt(const Model& model) {
  std::vector<std::vector<int>> callers(model.subgraphs.size());
  std::vector<int> waiting;
  for (int s = 0; s < std::ssize(model.subgraphs); ++s) {
    for (const ModelOperator& op : model.subgraphs[s].operators) {
      if (op.op == "CIRCULAR_BUFFER") waiting.push_back(s);
      for (const int callee : op.calls) callers[callee].push_back(s);
    }
  }
  std::vector<bool> halts(model.subgraphs.size());
  while (!waiting.empty()) {
    const int s = waiting.back();
    waiting.pop_back();
    if (!halts[s]) waiting.insert(waiting.end(), callers[s].begin(), callers[s].end());
    halts[s] = true;
  }
  return halts;
}

// A decoded tensor is meant for the next operator. Should it be needed later, no other decoding may
// come between.
void bind_decoders(const ModelSubgraph& subgraph, int s, OrderBonds& bonds) {
  std::map<int, int> decoders;  // By their outputs.
  for (int o = 0; o < std::ssize(subgraph.operators); ++o) {
    const ModelOperator& op = subgraph.operators[o];
    for (const int input : op.inputs) {
      const auto decoder = decoders.find(input);
      if (decoder == decoders.end()) continue;
      if (decoder->second == o - 1) {
        bonds.tied_to_next.emplace(s, o - 1);
      } else {
        bonds.barriers.insert({{s, decoder->second}, {s, o}});
      }
    }
    if (op.op != kDecode) continue;
    for (const int output : op.outputs) {
      if (output >= 0) decoders[output] = o;
    }
  }
  for (const int output : subgraph.outputs) {
    if (decoders.contains(output)) bonds.barriers.emplace(s, decoders[output]);
  }
}

}  // namespace

std::vector<int> decoded_tensors(const Model& model) {
  std::vector<int> decoded;
  for (const ModelSubgraph& subgraph : model.subgraphs) {
    for (const ModelOperator& op : subgraph.operators) {
      if (op.op == kDecode) decoded.insert(decoded.end(), op.outputs.begin(), op.outputs.end());
    }
  }
  std::erase(decoded, -1);
  return decoded;
}

OrderBonds bonds_of(const Model& model) {
  OrderBonds bonds;
  const std::vector<bool> halts = subgraphs_that_halt(model);
  for (int s = 0; s < std::ssize(model.subgraphs); ++s) {
    bind_decoders(model.subgraphs[s], s, bonds);
    for (int o = 0; o < std::ssize(model.subgraphs[s].operators); ++o) {
      const ModelOperator& op = model.subgraphs[s].operators[o];
      if (op.op == "CIRCULAR_BUFFER" ||
          std::ranges::any_of(op.calls, [&](int callee) { return halts[callee]; })) {
        bonds.barriers.emplace(s, o);
      }
    }
  }
  return bonds;
}

}  // namespace tilewright::tflite
