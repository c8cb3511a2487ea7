#pragma once

#include <string>
#include <vector>

#include "core/base/error.h"

namespace tilewright {

// One of a network's layers. Equal ones share all else, in a list of the distinct ones.
struct NamedLayer {
  std::string name;
  SourceLocation where;
  std::size_t distinct = 0;  // Its place in that list.
};

// What `derive` gives for each distinct layer, for all its equals to use.
template <class Distinct, class Derive>
auto derive_each(const std::vector<Distinct>& distinct, Derive derive) {
  std::vector<decltype(derive(distinct.front()))> derived;
  derived.reserve(distinct.size());
  for (const Distinct& layer : distinct) derived.push_back(derive(layer));
  return derived;
}

}  // namespace tilewright
