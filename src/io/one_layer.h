#pragma once

#include "core/workload/network.h"

namespace tilewright {

// The network of a format that describes one layer without padding. Its weight is constant.
Network network_of(Layer layer);

}  // namespace tilewright
