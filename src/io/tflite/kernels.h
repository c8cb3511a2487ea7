#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "io/tflite/model.h"

// What TFLite Micro's kernels take from the arena. Structures have the sizes of a 64-bit host,
// which are never less than a microcontroller's.
namespace tilewright::tflite {

enum class Kernels : std::uint8_t { reference, cmsis_nn_dsp, cmsis_nn_mve };
inline constexpr std::array kKernelLibraries{Kernels::reference, Kernels::cmsis_nn_dsp,
                                             Kernels::cmsis_nn_mve};
std::string_view name_of(Kernels kernels);

// The runtime aligns every buffer to this.
inline constexpr Count kArenaAlignment = 16;
inline Count in_arena(Count bytes) { return round_up(bytes, kArenaAlignment); }

struct KernelNeeds {
  Count options = 0;           // The operator's parsed options.
  Count persistent = 0;        // The kernel's own data, for the life of the interpreter.
  std::vector<Count> scratch;  // In the order of its requests.
};

// Whether it has compressed weights, which only its reference kernel can read.
bool expands_weights(const Operands& operands);

// How often a kernel asks for the description of an operand while it prepares.
int descriptions_per_operand(const ModelOperator& op);

// Empty for an operator that the runtime does not ship, or whose kernel we cannot size.
std::optional<KernelNeeds> needs_of(const Operands& operands, Kernels kernels);

}  // namespace tilewright::tflite
