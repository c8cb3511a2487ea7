#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/workload/network.h"
#include "io/native/read_layer.h"

namespace tilewright::native {

// Where an entry of a workload stands: at the top, or in one repetition of a block.
struct Scope {
  const Scope* outer = nullptr;
  std::string prefix;    // Of the names made here: "layer1.0.".
  bool repeats = false;  // This block does, or one around it.
};

// An entry under `tensors`, whose name lacks the prefix of its scope.
struct TensorEntry {
  Yaml source;
  Tensor tensor;
  bool states_shape = false;
  bool states_bits = false;
};

std::vector<TensorEntry> read_tensors(const Yaml& list, const Symbols& symbols);

// The tensors of a workload being read, and the names by which its entries know them.
class TensorTable {
 public:
  explicit TensorTable(std::vector<Tensor>& tensors) : tensors_(tensors) {}

  void declare(const std::vector<TensorEntry>& entries, const Scope& scope);

  // A tensor's name, or else the name of the entry that produces it, from the innermost scope out.
  int find(const Yaml& name, const Scope& scope) const;

  // The tensor of exactly this name, made if there is none.
  int obtain(const std::string& name, Storage storage = Storage::activation);
  // The same for a name that may be declared further out.
  int obtain(const Yaml& name, const Scope& scope);

  void add_alias(const std::string& name, int tensor) { aliases_[name] = tensor; }

  // Gives a tensor this shape and this width, where the file has stated none.
  void infer(int tensor, const std::optional<std::vector<Count>>& shape, Width width);

 private:
  struct Stated {
    bool shape = false;
    bool bits = false;
  };

  std::vector<Tensor>& tensors_;
  std::vector<Stated> stated_;
  std::unordered_map<std::string, int> by_name_;
  std::unordered_map<std::string, int> aliases_;
};

}  // namespace tilewright::native
