#include "commands/job/load.h"

#include <fmt/format.h>

#include <set>

namespace tilewright {
namespace {

// The widths of the products' factors that do not come from the chip, and are not the chip's.
std::set<int> own_widths(const Job& job, bool floating) {
  std::set<int> widths;
  for (const Layer* layer : layers_of(job.network)) {
    if (layer->kind != LayerKind::product) continue;
    for (const Operand& operand : layer->operands) {
      if (operand.role == Role::output || operand.floating != floating) continue;
      const int stated = chip_of(job).precision.bits[operand.role];
      const bool differs = stated > 0 && operand.bits > 0 && operand.bits != stated;
      if (floating ? stated == 0 : differs) widths.insert(operand.bits);
    }
  }
  return widths;
}

std::string precision_text(const Precision& precision) {
  std::vector<std::string> parts;
  for (const Role role : {Role::weight, Role::input}) {
    const int bits = precision.bits[role];
    if (bits > 0) parts.push_back(fmt::format("{}-bit {}s", bits, name_of(role)));
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

}  // namespace

void note_widths(const Job& job, Notices& notices) {
  if (!job.chip) return;
  if (const std::set<int> widths = own_widths(job, /*floating=*/true); !widths.empty()) {
    notices.push_back(
        fmt::format("the model is floating-point and '{}' states no 'precision' for it, so it is "
                    "costed at {} bits; add one to the chip, or give --bits",
                    job.chip->name, fmt::join(widths, " and ")));
  }
  if (const std::set<int> widths = own_widths(job, /*floating=*/false); !widths.empty()) {
    notices.push_back(fmt::format(
        "the model keeps its own {} bits, although '{}' has {}; --bits overrides that, as does "
        "'explore --network' for a design of a sweep",
        fmt::join(widths, " and "), job.chip->name, precision_text(job.chip->precision)));
  }
}

const Architecture& chip_of(const Job& job) {
  if (!job.chip) throw BadInput({}, "no architecture is given", "name a built-in chip or a file");
  return *job.chip;
}

}  // namespace tilewright
