#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace tilewright::python {

// A dict as YAML, laid out as by PyYAML and many times as fast: what holds only scalars takes one
// line. `plain(value)` turns other types into built-in ones, and `spell(scalar, in_flow)` gives the
// text of all scalars but whole numbers and simple words.
std::string document_yaml(nanobind::handle document, nanobind::handle plain,
                          nanobind::handle spell);

}  // namespace tilewright::python
