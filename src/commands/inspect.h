#pragma once

#include <string>
#include <vector>

#include "commands/job/layers.h"

namespace tilewright {

struct Inspection {
  std::string network;
  std::vector<Layer> layers;
  std::vector<NotModelled> not_modelled;
  Count macs = 0;
};

Inspection inspect(const Network& network, const Selection& selection = {});

}  // namespace tilewright
