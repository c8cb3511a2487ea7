#pragma once

#include <map>

#include "core/mapping/even_mapping.h"
#include "core/workload/einsum.h"

namespace tilewright {

inline Memory plain_memory(const std::string& name, Count elements = kUnlimited) {
  return {.name = name,
          .size = elements,
          .size_in_elements = true,
          .holds = {{true, true, true}},
          .pj = {{1, 1, 1, 1}}};
}

// A compute unit is added below the levels.
inline Problem problem_of(const std::string& einsum, const std::map<std::string, Count>& sizes,
                          std::vector<Level> levels) {
  Layer layer = parse_einsum(einsum);
  layer.name = "example";
  layer.partial_bits = 8;
  for (Dimension& dimension : layer.dimensions) dimension.size = sizes.at(dimension.name);
  levels.emplace_back(Compute{.name = "mac"});
  return make_problem(layer, {.levels = std::move(levels)});
}

// Each loop names its array, or else its memory.
inline Nest even_nest(const Problem& problem, const std::vector<Loop>& loops) {
  EvenMapping mapping = blank_even_mapping(problem);
  for (const Loop& loop : loops) {
    const NestLoop own{problem.layer.find_dimension(loop.dimension).value(), loop.factor};
    for (std::size_t a = 0; a < problem.arrays.size(); ++a) {
      if (problem.arrays[a].name == loop.array) mapping.arrays[a].push_back(own);
    }
    for (std::size_t m = 0; m < problem.memories.size(); ++m) {
      if (problem.memories[m].name == loop.array) mapping.memories[m].loops.push_back(own);
    }
  }
  return raise_marks(problem, mapping);
}

inline constexpr const char* kProduct = "O[m,n] += W[m,k] * I[k,n]";
inline constexpr const char* kWindow = "O[m,p] += W[m,r] * I[p+r]";
inline constexpr int kOutput = 0;
inline constexpr int kWeight = 1;
inline constexpr int kInput = 2;

}  // namespace tilewright
