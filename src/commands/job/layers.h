#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "commands/job/result.h"
#include "io/job.h"

namespace tilewright {

// Names of layers, or of operators for all their layers. Empty for the whole network.
using Selection = std::vector<std::string>;

// In the network's order. Throws BadInput for a name that is not there.
std::vector<const Layer*> select_layers(const Network& network, const Selection& selection);

// Runs `work`. Bad input that has no place of its own, such as a count that overflows, gets the
// layer's place, and `subject` with the layer's name.
void at_layer(const Layer& layer, std::string_view subject, const std::function<void()>& work);

// Throws BadInput if the job has none.
const Architecture& chip_of(const Job& job);

// A result with each selected layer's problem, and no mapping yet.
Result pose_problems(const Job& job, const Selection& selection);

// What the job's mapping files say about each layer of the result.
std::vector<LayerDirective> read_directives(const Job& job, const Result& result, Notices& notices);

// Gathers the layers that do not fit, so that one run names them all.
class Misfits {
 public:
  // Runs `work` as at_layer() does, and keeps an Infeasible that it throws.
  void attempt(const Layer& layer, const std::function<void()>& work);
  void add(const Infeasible& error) { errors_.push_back(error); }
  void throw_if_any() const;

 private:
  std::vector<Infeasible> errors_;
};

}  // namespace tilewright
