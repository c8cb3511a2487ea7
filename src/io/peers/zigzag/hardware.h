#pragma once

#include "core/chip/architecture.h"
#include "io/text/yaml.h"

namespace tilewright::zigzag {

bool is_hardware(const Yaml& root);

// The chip, with the assumptions under which ZigZag counts. Throws BadInput.
Architecture read_hardware(const YamlFile& file, Notices& notices);

// What ZigZag's memory operand I1, I2 or O is here. Throws BadInput at `place`.
Role role_of(std::string_view memory_operand, const Yaml& place);

// "I1, tl" as its two parts, without the spaces around them. Throws BadInput.
std::pair<std::string, std::string> pair_in(const Yaml& value, const char* example);

}  // namespace tilewright::zigzag
