#pragma once

#include "core/mapping/nest.h"
#include "core/workload/einsum.h"

namespace tilewright {

inline Port port_for_all(double bandwidth) {
  Port port{.name = "port", .bandwidth = bandwidth};
  for (PerDirection<bool>& directions : port.carries.values) directions.values.fill(true);
  return port;
}

// O[m,n] += W[n,k] * I[m,k] in bytes, on one unit below a buffer for each operand. The DRAM has
// one port of a byte a cycle, and the buffers have no limit.
struct SmallChip {
  Count m = 1;
  Count n = 1;
  Count k = 1;
  PerRole<Count> bytes{{1024, 1024, 1024}};

  Problem problem() const {
    Layer layer = parse_einsum("O[m,n] += W[n,k] * I[m,k]");
    layer.dimensions = {{"m", m}, {"n", n}, {"k", k}};
    layer.partial_bits = 8;
    Architecture chip{.assume = {.timing = TimingModel::ports}};
    chip.levels.emplace_back(
        Memory{.name = "dram", .holds = {{true, true, true}}, .ports = {port_for_all(8)}});
    for (const Role role : kRoles) {
      Memory buffer{.name = std::string{name_of(role)}, .size = 8 * bytes[role]};
      buffer.holds[role] = true;
      chip.levels.emplace_back(buffer);
    }
    chip.levels.emplace_back(Compute{.name = "mac"});
    return make_problem(layer, chip);
  }
};

inline Mark keep(const char* role) { return {role, role}; }

}  // namespace tilewright
