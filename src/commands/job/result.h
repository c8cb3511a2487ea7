#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/job/left_out.h"
#include "commands/job/named_layer.h"
#include "core/workload/network.h"
#include "explore/sensitivity.h"
#include "mapper/mapper.h"
#include "model/cost.h"
#include "sim/layer_simulator.h"

namespace tilewright {

using explore::Doubling;
using explore::DoublingProgress;
using explore::Finding;
using explore::Reached;

// How good a mapping is known to be.
struct Search {
  Objective objective = Objective::edp;
  double value = 0;
  double lower_bound = 0;
  bool proven = false;
  bool given = false;    // The user's file left nothing open, so there was no other mapping.
  bool cut_off = false;  // A budget of work, the time limit or a stop ended it early.

  // By what fraction the value may exceed the optimum. Infinite while the bound is 0.
  double gap() const;
};

Search search_of(const MappedLayer& found, Objective objective);

// A memory that can hold an operand, and that a mapping passes by.
struct Bypass {
  int memory = 0;
  int operand = 0;
};

struct LayerResult {
  Problem problem;
  Nest nest;
  LayerCost cost;
  std::optional<Search> search;        // From `map` alone.
  std::optional<SteppedTime> stepped;  // From `simulate`, on request.

  void name_after(const NamedLayer& layer);
  void take(MappedLayer found, Objective objective);

  std::vector<Bypass> bypasses() const;

  // The bits that the tiles take in one instance of a memory.
  Count bits_used(int memory) const;

  // The same as a fraction of the room. Empty for a memory without a size.
  std::optional<double> occupancy(int memory) const;
};

// A limit on the cycles of all layers together.
struct Deadline {
  double cycles = 0;
  Search search;  // For their least energy within it.
};

// What `map`, `eval` and `simulate` return.
struct Result {
  std::string network;
  Architecture chip;
  std::vector<NamedLayer> layers;
  // One for layers that are equal and have equal directives. They are in the order of their first
  // layers, and have the names and places of those.
  std::vector<LayerResult> distinct;
  std::vector<NotModelled> not_modelled;
  std::optional<Finding> finding;  // From map_with_finding() alone.
  // With one, a layer's own search speaks of the mappings that take no longer than it does.
  std::optional<Deadline> deadline;
  std::optional<Count> batch;  // The inferences in one run. Empty for a part of the network.

  const LayerResult& of(const NamedLayer& layer) const { return distinct[layer.distinct]; }

  // A copy of that, with the layer's own name and place.
  LayerResult own(const NamedLayer& layer) const;

  // Parts layers that turn out to differ. `numbers` has each layer's new place in `distinct`; they
  // count up from 0, and join no layers that were apart.
  void split(const std::vector<std::size_t>& numbers);

  // In the form that mapping files hold.
  std::vector<Mapping> mappings() const;
};

}  // namespace tilewright
