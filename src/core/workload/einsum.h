#pragma once

#include <string>
#include <string_view>

#include "core/workload/layer.h"

namespace tilewright {

// Reads "O[k,x] += W[k,r] * I[2*x+r]". The sign is +=, =, max= or min=; `O[k][x]` is `O[k,x]`; and
// a negative constant in an index is padding before the axis. The layer has its kind, its operands
// in their default roles, and its dimensions in order of appearance, each of size 1.
// Throws BadInput at `where`.
Layer parse_einsum(std::string_view text, const SourceLocation& where = {});

// The inverse, but for padding. Roles and the kind may differ from those that the text implies.
std::string format_einsum(const Layer& layer);

// Whether an einsum can use this as the name of an operand or a dimension.
bool is_identifier(std::string_view name);

}  // namespace tilewright
