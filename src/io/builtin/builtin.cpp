#include "io/builtin/builtin.h"

#include "io/text/yaml.h"

namespace tilewright {

std::string Builtin::description() const {
  return parse_yaml(text, std::string{name}).root.at("description").text();
}

const std::vector<Builtin>& builtin_chips() {
  static const std::vector<Builtin> chips{
#include "chips.inc"
  };
  return chips;
}

const std::vector<Builtin>& builtin_networks() {
  static const std::vector<Builtin> networks{
#include "networks.inc"
  };
  return networks;
}

}  // namespace tilewright
