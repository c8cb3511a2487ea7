#pragma once

#include <map>
#include <string>
#include <vector>

#include "explore/assess.h"
#include "io/text/yaml.h"

namespace tilewright {

struct WorkloadName {
  std::string given;  // A built-in name or a path.
  std::string own;    // Of its network.
};

using Sizes = std::map<std::string, Count>;

// A space file. It names its chip, so it is read in two steps. Every method throws BadInput.
class SpaceFile {
 public:
  explicit SpaceFile(const YamlFile& file);

  // Built-in names or paths; empty if it gives none.
  std::vector<std::string> architectures() const;

  explore::DesignSpace space_around(Architecture chip, Notices& notices) const;

  // These two have an entry for each workload.
  std::vector<double> weights(const std::vector<WorkloadName>& names) const;
  std::vector<Sizes> sizes(const std::vector<WorkloadName>& names) const;
  bool gives_sizes() const;

 private:
  Yaml root_;
};

// The value of `vary`.
std::vector<explore::Axis> read_axes(const Yaml& map, const Architecture& chip);

Objective read_sweep_objective(const Yaml& value);

}  // namespace tilewright
