#pragma once

#include <string>
#include <string_view>

namespace tilewright::python {

// A native file as JSON, which Python decodes many times as fast as YAML. It takes only the forms
// that io/native/flow.h writes. Plain scalars that look like numbers, flags or null become those,
// unless they are keys or names.
std::string document_json(std::string_view written);

}  // namespace tilewright::python
