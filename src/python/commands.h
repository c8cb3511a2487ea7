#pragma once

// What lies between the Python package and the commands. Only main.cpp includes nanobind, which is
// slow to compile.

#include <functional>
#include <map>
#include <string>

#include "commands/request/requests.h"

namespace tilewright::python {

// Texts by their kind: "json", "text", "saved", and the paths of "inputs", each ended by a 0.
using Output = std::map<std::string, std::string>;
using Work = std::function<Output(Session&)>;

// Fills the command's request from `keywords`. The work needs nothing of Python, and so can run
// without its lock. Both throw BadInput, and the work Infeasible.
Work prepare(const std::string& command, Options& keywords);

}  // namespace tilewright::python
