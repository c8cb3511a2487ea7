#include "commands/simulate.h"

#include <algorithm>

#include "commands/evaluate.h"
#include "core/mapping/arrangement.h"

namespace tilewright {
namespace {

bool steps_less_than_modelled(const LayerResult& layer) {
  const Compute& compute = layer.problem.compute;
  return std::ranges::any_of(layer.problem.memories, has_effects) || compute.overlap < 1 ||
         compute.start_cycles > 0;
}

}  // namespace

Result simulate_job(const Job& job, const Selection& selection, const SimulateOptions& options,
                    Notices& notices) {
  // The walk is slow, so mappings that are missing or do not fit are refused before it starts.
  Result result = evaluate_job(job, selection, notices);
  if (options.stalls && std::ranges::any_of(result.layers, steps_less_than_modelled)) {
    notices.emplace_back(
        "the stepped cycles leave out this chip's 'transfer', 'layout', 'compression', 'pass', "
        "'overlap' and 'start_cycles', which the modelled ones include");
  }
  for (LayerResult& layer : result.layers) {
    if (options.starting) options.starting(layer.problem);
    at_layer(layer.problem.layer, "layer", [&] {
      // First, since it has the lower limit.
      if (options.stalls) layer.stepped = step_cycles(layer.problem, layer.nest);
      layer.cost = price(layer.problem, layer.nest,
                         simulate(layer.problem, layer.nest, options.trace, options.poll));
    });
  }
  return result;
}

}  // namespace tilewright
