#pragma once

#include <vector>

#include "mapper/mapper.h"

// The form in which a sweep compares one layer's searches on different designs.
namespace tilewright::explore {

// A request whose mappings cost the same, and which more designs have in common: it has no areas,
// no lanes that the layer cannot use, and like arrays by falling size.
MapRequest canonical(MapRequest request);

// The numbers of a chip of which more, or for prices less, makes no mapping worse and removes none.
struct Resources {
  std::vector<double> sizes;
  std::vector<double> bandwidths;
  std::vector<double> prices;

  // Whether it is no worse in any of them.
  bool covers(const Resources& other) const;
  bool operator==(const Resources&) const = default;
};

// Whether the chip's numbers are such resources.
bool is_monotone(const MapRequest& request);

// Moves them out of a request. Requests that are then equal have resources that can be compared.
// One that is not monotone has none, and stays as it is.
Resources take_resources(MapRequest& request);

// The request with what each of its prices is above those of `cheaper`.
MapRequest surcharged(MapRequest request, const Resources& cheaper);

bool leaks(const Problem& problem);

}  // namespace tilewright::explore
