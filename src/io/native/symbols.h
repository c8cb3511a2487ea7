#pragma once

#include <map>
#include <string>

#include "io/load_options.h"
#include "io/text/yaml.h"

namespace tilewright::native {

// The named sizes of a workload, or of a block in it.
using Symbols = std::map<std::string, Count>;

// A whole number, or an expression such as "(size + 1) / 2" in + - * and /, which rounds down.
Count evaluate(const Yaml& value, const Symbols& symbols, Count least = 1);

// The `dims` of a workload, with --dim and --shape applied.
Symbols read_symbols(const Yaml& root, const LoadOptions& options, Notices& notices);

// Throws unless each tensor that --shape names has come out with that shape.
void require_shapes(const Yaml& root, const Symbols& symbols, const LoadOptions& options);

}  // namespace tilewright::native
