#include "core/workload/network.h"

namespace tilewright {

std::vector<const Layer*> layers_of(const Network& network) {
  std::vector<const Layer*> layers;
  for_each_layer(network, [&](const Layer& layer) { layers.push_back(&layer); });
  return layers;
}

std::vector<const Operator*> not_modelled(const Network& network) {
  std::vector<const Operator*> operators;
  for (const Subgraph& subgraph : network.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.treatment == Treatment::not_modelled) operators.push_back(&op);
    }
  }
  return operators;
}

}  // namespace tilewright
