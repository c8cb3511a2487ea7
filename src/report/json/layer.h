#pragma once

// The parts of a layer's JSON. Each adds fields to the object that is open.

#include "commands/job/totals.h"
#include "report/json/writer.h"

namespace tilewright {

// The key `search`.
void add_search(const Search& search, JsonWriter& json);

// An object's fields that end in its `mapping`, written once for equal layers.
class MappedFields {
 public:
  // `before` is from JsonWriter::for_fields(), and the mapping follows what it holds.
  MappedFields(JsonWriter before, const Problem& problem, const Nest& nest);

  void add(const std::string& layer, JsonWriter& json) const;

 private:
  JsonWriter before_;
  JsonWriter nest_;
};

// The keys of a total, from `macs` to `levels`.
void add_total(const Totals& totals, double clock_mhz, bool with_power, JsonWriter& json);

// All that equal layers have in common, but for the nest: the keys from `op` to `bypasses`.
void add_figures(const LayerResult& layer, JsonWriter& json);

template <class Value>
void add_directions(const PerDirection<Value>& values, JsonWriter& json) {
  for (const Direction direction : kDirections) json.field(name_of(direction), values[direction]);
}

}  // namespace tilewright
