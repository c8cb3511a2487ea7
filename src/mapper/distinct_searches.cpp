#include "mapper/mapper.h"

namespace tilewright {
namespace {

MapRequest anonymous(MapRequest request) {
  Layer& layer = request.problem.layer;
  layer.name = layer.op = "";
  layer.where = request.constraints.where = {};
  for (Operand& operand : layer.operands) operand.tensor = -1;
  for (ArrayRule& rule : request.constraints.arrays) rule.where = {};
  for (MemoryRule& rule : request.constraints.memories) rule.where = {};
  return request;
}

bool same_search(const MapRequest& a, const MapRequest& b) {
  const MapRequest one = anonymous(a);
  const MapRequest other = anonymous(b);
  return one.problem == other.problem && one.constraints == other.constraints;
}

std::size_t search_hash(const MapRequest& request) {
  std::size_t hash = 0;
  const auto mix = [&](Count part) { hash = hash * 1'000'003 + static_cast<std::size_t>(part); };
  for (const Dimension& dimension : request.problem.layer.dimensions) mix(dimension.size);
  for (const Operand& operand : request.problem.layer.operands) {
    mix(operand.bits);
    for (const Index& index : operand.indices) {
      mix(index.extent.value_or(0));
      for (const Term& term : index.terms) mix(term.coefficient ^ (term.dimension << 8));
    }
  }
  return hash;
}

}  // namespace

std::size_t DistinctSearches::number_of(const MapRequest& request) {
  const std::size_t hash = search_hash(request);
  for (auto [entry, end] = numbers_.equal_range(hash); entry != end; ++entry) {
    if (same_search(first_of_(entry->second), request)) return entry->second;
  }
  return numbers_.emplace(hash, numbers_.size())->second;
}

}  // namespace tilewright
