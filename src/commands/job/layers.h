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
void at_layer(const NamedLayer& layer, std::string_view subject, const std::function<void()>& work);

// Throws BadInput if the job has none.
const Architecture& chip_of(const Job& job);

// A result with the problem of each distinct layer among those selected, and no mapping yet.
Result pose_problems(const Job& job, const Selection& selection);

// What the job's mapping files say about each distinct layer of the result. Equal layers of which
// they say different things become distinct.
std::vector<LayerDirective> read_directives(const Job& job, Result& result, Notices& notices);

// The same again for one layer, with the lines of its own entry, for a message about it.
LayerDirective own_directive(const Job& job, const Result& result, const NamedLayer& layer);

// Gathers the layers that do not fit, so that one run names them all.
class Misfits {
 public:
  using Work = std::function<void(const LayerDirective&, LayerResult&)>;

  // Runs `work` on each distinct layer as at_layer() does. Where it throws Infeasible, it runs on
  // each equal layer too, so that each is named with its own place.
  void attempt_each(const Job& job, const std::vector<LayerDirective>& directives, Result& result,
                    const Work& work);
  void add(const Infeasible& error) { errors_.push_back(error); }
  void throw_if_any() const;

 private:
  bool attempt(const LayerDirective& directive, LayerResult& layer, const Work& work);

  std::vector<Infeasible> errors_;
};

}  // namespace tilewright
