#pragma once

// The readers of a Timeloop file's sections.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/chip/architecture.h"
#include "core/mapping/nest.h"
#include "core/workload/layer.h"
#include "io/format.h"
#include "io/peers/timeloop/directive.h"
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

struct Design {
  Architecture chip;                  // Its memories hold every role, and it has no level rules.
  std::vector<Directive> directives;  // Those of its nodes.
};

// The `architecture` section, under Timeloop's conventions. An attribute may name a variable.
Design read_architecture(const Yaml& architecture, const std::vector<Yaml>& variables,
                         const EnergyTable* energies, Notices& notices);

// The `problem` section. The layer is named for its file.
Layer read_problem(const Yaml& problem, Notices& notices);

Targets targets_of(const Problem& problem);

// The `mapping` section, with its marks raised under the chip's assumptions. A factor that is not
// given is 1, and a memory keeps all that it can unless told otherwise.
Nest to_nest(const std::vector<Directive>& directives, const Problem& problem,
             const SourceLocation& where);

// `layer` is the Timeloop problem, or null for a workload in another format. Its dimensions are
// then taken by their usual meanings, and its data spaces by their roles.

// A memory cannot hold a role that the directives have it bypass.
void restrict_holdings(const std::vector<Directive>& directives, const Layer* layer,
                       Architecture& chip);

Constraints to_constraints(const std::vector<Directive>& directives, const Layer* layer,
                           const Architecture& chip, Notices& notices);

// Whether a line starts with template code, such as `{{include_text('base.yaml')}}`.
bool is_template(std::string_view text);

// The document with the files that it includes pasted in. Every value keeps its own file and line.
// Throws BadInput for any other template code.
const YamlFile& expand(const Document& document);

}  // namespace tilewright::timeloop
