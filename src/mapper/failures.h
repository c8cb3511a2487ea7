#pragma once

#include <span>
#include <string_view>

#include "mapper/mapper.h"

namespace tilewright {

// A layer that has no mapping. Equal layers may share a request, which is named after the first.
struct FailedLayer {
  std::string_view name;
  const MapRequest* request = nullptr;
  const Failure* failure = nullptr;
};

// One failure that names all these layers, of which there is at least one.
Failure failure_of_all(std::span<const FailedLayer> layers);

}  // namespace tilewright
