#pragma once

#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/mapping/constraints.h"
#include "io/native/keys.h"

namespace tilewright::native {

// The fields of a YAML map being written. Values are YAML already.
class Fields {
 public:
  Fields& add(const std::string& key, const std::string& value);
  Fields& add_if(bool wanted, const std::string& key, const std::string& value);
  Fields& add_text(const std::string& key, const std::string& text);  // Left out when empty.
  Fields& add_names(const std::string& key, const Keys& names);       // Likewise.
  Fields& add_map(const std::string& key, const Fields& map);         // Likewise.
  Fields& add_number(const std::string& key, double value, double usual);
  // A list with each item on lines of its own. Only for a map written with block().
  Fields& add_items(const std::string& key, const std::vector<std::string>& items);

  bool empty() const { return fields_.empty(); }
  std::string flow() const;   // {a: 1, b: 2}
  std::string block() const;  // A line for each, without the last line's end.

 private:
  std::vector<std::string> fields_;
};

// These read back as the same number in any version of YAML. The second adds the unit to a figure
// that would be refused without it.
std::string number_text(double value);
std::string figure_text(double value, const UsualRange& usual);

// A list with each item on lines of its own, as the value of a key in a block.
std::string block_list(const std::vector<std::string>& items);
std::string flow_list(const std::vector<std::string>& values);
std::string name_list(const Keys& names);

// The keys that a chip's `constraints` and a mapping's entry share, added to `fields`.
Fields constraint_fields(const Constraints& constraints, Fields fields = {});

// The fields with which every file starts.
Fields versioned();

}  // namespace tilewright::native
