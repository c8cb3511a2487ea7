#pragma once

#include <map>
#include <vector>

#include "core/schedule/step_graph.h"

namespace tilewright::schedule {

// Numbers that are equal for equal things, as keys of caches.
using Signature = std::vector<Count>;

// Appends the sizes and padding of a layer.
void sign_shape(const Layer& layer, Signature& signature);

// Gives one number to the steps whose problems differ in nothing but their shapes.
class NestKinds {
 public:
  int of(const Step& step);

 private:
  std::vector<Constraints> constraints_;
  std::map<Signature, int> kinds_;
};

// A number for each step, the same for steps that differ in nothing but names, and which values
// they use.
std::vector<int> step_kinds(const StepGraph& graph);

}  // namespace tilewright::schedule
