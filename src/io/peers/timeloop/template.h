#pragma once

#include "io/format.h"

namespace tilewright::timeloop {

// Whether a line starts with template code, such as `{{include_text('base.yaml')}}`.
bool is_template(std::string_view text);

// The document with the files that it includes pasted in. Every value keeps its own file and line.
// Throws BadInput for any other template code.
const YamlFile& expand(const Document& document);

}  // namespace tilewright::timeloop
