#include "commands/inspect.h"

namespace tilewright {

Inspection inspect(const Network& network, const Selection& selection) {
  Inspection inspection{.network = network.name, .not_modelled = list_not_modelled(network)};
  for (const Layer* layer : select_layers(network, selection)) {
    at_layer(*layer, "the total up to layer",
             [&] { inspection.macs = plus(inspection.macs, layer->macs()); });
    inspection.layers.push_back(*layer);
  }
  return inspection;
}

}  // namespace tilewright
