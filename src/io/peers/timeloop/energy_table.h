#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/chip/architecture.h"
#include "io/text/yaml.h"

namespace tilewright::timeloop {

// The `ERT` section: each component's price for each action.
class EnergyTable {
 public:
  explicit EnergyTable(const Yaml& table);

  // Both throw BadInput for a component or an action that the table lacks.
  void price(Memory& memory) const;
  void price(Compute& compute) const;

 private:
  std::optional<double> find(const std::string& component,
                             const std::vector<std::string>& actions) const;
  double at(const std::string& component, const std::vector<std::string>& actions) const;

  std::map<std::string, std::map<std::string, double>> pj_;
  SourceLocation where_;
};

}  // namespace tilewright::timeloop
