#pragma once

#include "io/format.h"

namespace tilewright {

// Interstellar's JSON files: an architecture, a layer, and a schedule's hints.
Format interstellar_format();

namespace interstellar {

// Its seven loops, which are the dimensions of a layer.
const std::vector<std::string>& loop_names();

Layer read_layer(const Yaml& layer);

// What one of its levels has become.
struct Tier {
  std::vector<std::string> memories;  // One for each part. The last owns the loops.
  std::vector<Array> axes;            // Above them, outermost first.
  Count units = 1;
};

struct Resource {
  Architecture chip;
  std::vector<Tier> tiers;  // Innermost first, as in its files.
  bool folds = true;        // An axis may take a second loop.
  double least_axis_use = 0;
};

// The chip has Interstellar's conventions, and the constraints of its search.
Resource read_resource(const Yaml& resource, Notices& notices);

// Adds the hints to the chip's constraints. A hinted unrolling that fills more than half of an
// array, but does not fit its axes, reshapes it.
void apply_schedule(const Yaml& schedule, Resource& resource, Notices& notices);

}  // namespace interstellar
}  // namespace tilewright
