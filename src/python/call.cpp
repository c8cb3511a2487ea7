#include "python/call.h"

#include "commands/load.h"
#include "commands/settings.h"
#include "core/base/units.h"
#include "io/native/keys.h"

namespace tilewright::python {
namespace {

Count size_of(const std::string& name, const std::string& text) {
  try {
    return parse_extent(text);
  } catch (const BadInput& error) {
    throw BadInput({}, "the size of '" + name + "': " + error.cause(), error.remedy());
  }
}

}  // namespace

std::optional<Count> Call::count(const std::string& keyword, Count most) const {
  return get(keyword, [most](const std::string& value) { return count_between(value, 1, most); });
}

int Call::threads() const { return static_cast<int>(count("threads", kMaxThreads).value_or(0)); }

std::optional<double> Call::time_limit() const { return get("time_limit", parse_seconds); }

LoadOptions Call::load_options() const {
  LoadOptions load;
  for (const auto& [name, size] : dims) load.dims[name] = size_of(name, size);
  for (const auto& [name, sizes] : shapes) {
    std::vector<Count>& shape = load.shapes[name];
    for (const std::string& size : sizes) shape.push_back(size_of(name, size));
  }
  for (const auto& [role, share] : densities) native::set_density(load.densities, role, share);
  if (const auto bits = count("bits", kMaxBits)) load.bits = static_cast<int>(*bits);
  return load;
}

Job Call::load(const std::vector<std::string>& outputs) {
  return start_job(sources, load_options(), outputs, notices);
}

}  // namespace tilewright::python
