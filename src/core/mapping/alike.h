#pragma once

// Values are alike if they differ only in what no cost depends on: the name and the operator of a
// layer, its tensors, and places in files. Those that are alike have one hash.

#include <cstddef>
#include <vector>

#include "core/base/numbering.h"
#include "core/mapping/mapping.h"
#include "core/mapping/problem.h"

namespace tilewright {

bool alike(const Layer& a, const Layer& b);
bool alike(const Problem& a, const Problem& b);
bool alike(const Constraints& a, const Constraints& b);
bool alike(const Mapping& a, const Mapping& b);
bool alike(const LayerDirective& a, const LayerDirective& b);

std::size_t hash_of(const Layer& layer);
std::size_t hash_of(const Mapping& mapping);
std::size_t hash_of(const LayerDirective& directive);

// Gives one number to layers that are alike and have one operator, so that any chip makes one
// problem of them. The numbers count up from 0, and the layers must outlive this.
class DistinctLayers {
 public:
  std::size_t number_of(const Layer& layer);

 private:
  Numbering numbering_;
  std::vector<const Layer*> firsts_;
};

}  // namespace tilewright
