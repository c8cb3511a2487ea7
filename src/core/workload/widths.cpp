#include "core/workload/widths.h"

#include <algorithm>

namespace tilewright {
namespace {

constexpr int kWidestCodeBits = 16;  // Wider integers are indices and sums.

bool is_narrow_factor(const Operand& operand) {
  return operand.role != Role::output && operand.bits > 0 &&
         (operand.floating ? operand.bits < kWideFloatBits : operand.bits <= kWidestCodeBits);
}

bool is_quantised(const Network& network) {
  return std::ranges::any_of(layers_of(network), [](const Layer* layer) {
    return layer->kind == LayerKind::product &&
           std::ranges::any_of(layer->operands, is_narrow_factor);
  });
}

// Visits the `floating` flag of each tensor and operand that has it set, but should keep its width.
template <class AnyNetwork, class Visit>
void for_each_kept_float(AnyNetwork& network, bool quantised, Visit visit) {
  const auto check = [&](auto& value) {
    if (value.floating && (quantised || value.bits < kWideFloatBits)) visit(value.floating);
  };
  std::ranges::for_each(network.tensors, check);
  for_each_layer(network, [&](auto& layer) { std::ranges::for_each(layer.operands, check); });
}

}  // namespace

void keep_own_widths(Network& network, bool known_quantised) {
  for_each_kept_float(network, known_quantised || is_quantised(network),
                      [](bool& floating) { floating = false; });
}

bool keeps_own_widths(const Network& network) {
  bool keeps = true;
  for_each_kept_float(network, is_quantised(network), [&](bool /*floating*/) { keeps = false; });
  return keeps;
}

}  // namespace tilewright
