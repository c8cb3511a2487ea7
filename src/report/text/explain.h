#pragma once

#include <string>

#include "commands/job/result.h"

namespace tilewright {

// Each layer's loop nest, the assumptions in force, and how each of its figures comes about.
class Explanations {
 public:
  explicit Explanations(const Result& result);

  std::string of(const NamedLayer& layer) const;

 private:
  std::vector<std::string> bodies_;  // Per distinct layer, all but the line with its name.
};

// The part of that which derives the traffic, link by link.
std::string explain_traffic(const LayerResult& layer);

}  // namespace tilewright
