#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/units.h"
#include "io/native/read_layer.h"
#include "io/native/rules.h"
#include "io/space/space_file.h"
#include "io/text/commas.h"

namespace tilewright {
namespace {

using explore::Axis;
using explore::Knob;
using explore::Setting;

constexpr double kLargestValue = 0x1p53;  // Every whole number up to it is a double.
constexpr double kWidestWord = 1 << 24;

struct NamedKnob {
  const char* name;
  Knob knob;
};

constexpr std::array<NamedKnob, 5> kChipKnobs{{{"precision", Knob::precision},
                                               {"precision.weight", Knob::weight_bits},
                                               {"precision.activation", Knob::activation_bits},
                                               {"precision.accumulator", Knob::accumulator_bits},
                                               {"objective", Knob::objective}}};
constexpr std::array<NamedKnob, 6> kMemoryKnobs{{{"size", Knob::size},
                                                 {"width", Knob::width},
                                                 {"bandwidth", Knob::bandwidth},
                                                 {"bandwidth.read", Knob::read_bandwidth},
                                                 {"bandwidth.write", Knob::write_bandwidth},
                                                 {"present", Knob::present}}};

[[noreturn]] void refuse_size(const Yaml& place) {
  place.fail(fmt::format("the space has more than {} designs", format_count(explore::kMaxDesigns)),
             "take coarser steps, then sweep again around the front");
}

class AxisReader {
 public:
  explicit AxisReader(const Architecture& chip) : clock_mhz_(chip.clock_mhz), levels_(chip) {
    for (const auto& [name, knob] : kChipKnobs) known_.push_back({name, "", "", knob});
    for (const std::string& array : levels_.arrays) known_.push_back({array + ".size", "", array});
    for (const std::string& memory : levels_.memories) {
      for (const auto& [name, knob] : kMemoryKnobs) {
        known_.push_back({memory + '.' + name, "", memory, knob});
      }
    }
  }

  // A list of maps is a group of parameters that vary together, under any name.
  Axis read(const Yaml& entry) {
    if (entry.items().empty())
      entry.fail(fmt::format("'{}' has no values", entry.key()), "add one");
    Axis axis;
    if (entry.is_list() && entry.items().front().is_map() && !entry.items().front().has("from")) {
      for (const Yaml& item : entry.items()) {
        explore::Choice& choice = axis.emplace_back();
        for (const Yaml& part : item.entries()) {
          choice.push_back(read_value(parameter(part, entry), part));
        }
      }
      return axis;
    }
    const Setting blank = parameter(entry, entry);
    for (const Yaml& item : entry.items()) {
      if (item.is_map()) {
        add_range(blank, item, axis);
      } else {
        axis.push_back({read_value(blank, item)});
      }
    }
    return axis;
  }

 private:
  Setting parameter(const Yaml& entry, const Yaml& axis) {
    auto found = std::ranges::find(known_, entry.key(), &Setting::parameter);
    if (found == known_.end()) {
      found = std::ranges::find_if(
          known_, [&](const Setting& known) { return same_word(known.parameter, entry.key()); });
    }
    if (found == known_.end()) {
      std::vector<std::string> names(known_.size());
      std::ranges::transform(known_, names.begin(), &Setting::parameter);
      entry.fail(fmt::format("'{}' is no parameter of this chip", entry.key()),
                 suggest(entry.key(), names));
    }
    const std::string& owner = owners_.try_emplace(found->parameter, axis.key()).first->second;
    if (owner != axis.key()) {
      entry.fail(fmt::format("'{}' is varied under '{}' already", found->parameter, owner),
                 "vary it in one place");
    }
    return *found;
  }

  bool is_array(const Setting& setting) const {
    return std::ranges::count(levels_.arrays, setting.level) > 0;
  }

  static bool is_bandwidth(Knob knob) {
    return knob == Knob::bandwidth || knob == Knob::read_bandwidth || knob == Knob::write_bandwidth;
  }

  Setting with_value(Setting setting, double value) const {
    setting.value = value;
    const auto count = static_cast<Count>(value);
    if (is_bandwidth(setting.knob)) {
      setting.text = value == 0 ? "unlimited" : fmt::format("{:.10g}", value);
    } else if (setting.knob == Knob::present) {
      setting.text = count != 0 ? "true" : "false";
    } else if (setting.knob == Knob::objective) {
      setting.text = name_of(static_cast<Objective>(count));
    } else if (setting.knob != Knob::size || is_array(setting)) {
      setting.text = std::to_string(count);
    } else {
      setting.text = setting.in_elements ? fmt::format("{} elements", count) : format_bits(count);
      std::erase(setting.text, ',');
    }
    return setting;
  }

  static double read_bits(Setting& setting, const Yaml& value) {
    const bool is_width = setting.knob == Knob::width;
    const Size size = parse_size(value.text(), value.where(), is_width ? 1 : 0);
    const auto amount = static_cast<double>(size.amount);
    if (amount < 1 || amount > (is_width ? kWidestWord : kLargestValue) ||
        (is_width && size.in_elements)) {
      value.fail(fmt::format("'{}' cannot be {}", setting.parameter, value.text()),
                 is_width ? "give 1 to 2^24 bits" : "give 1 to 2^53 bits, which can be priced");
    }
    setting.in_elements = size.in_elements;
    return amount;
  }

  Setting read_value(Setting setting, const Yaml& value) const {
    double number = 0;
    if (setting.knob == Knob::objective) {
      number = static_cast<int>(read_sweep_objective(value));
    } else if (setting.level.empty()) {
      number = native::read_width(value).bits;
    } else if (setting.knob == Knob::present) {
      number = value.flag() ? 1 : 0;
    } else if (is_bandwidth(setting.knob)) {
      number = std::min(parse_bandwidth(value.text(), clock_mhz_, value.where()), kLargestValue);
    } else {
      number = is_array(setting) ? value.integer() : read_bits(setting, value);
    }
    return with_value(setting, number);
  }

  // It doubles unless `times` or `step` says otherwise.
  void add_range(const Setting& blank, const Yaml& range, Axis& axis) const {
    range.allow_keys({"from", "to", "times", "step"});
    const Setting from = read_value(blank, range.at("from"));
    const Setting to = read_value(blank, range.at("to"));
    const bool adds = range.has("step");
    const Setting step = adds ? read_value(blank, range.at("step")) : from;
    const double times = range.has("times") ? range.at("times").number() : 2;
    if (blank.knob == Knob::present || blank.knob == Knob::objective || from.value == 0 ||
        step.value == 0 || to.value < from.value || times <= 1 || (adds && range.has("times")) ||
        to.in_elements != from.in_elements || step.in_elements != from.in_elements) {
      range.fail(fmt::format("this is no range of '{}'", blank.parameter),
                 "give a 'from', a 'to' that is no less, and a 'step' or a 'times' above 1");
    }
    constexpr double kSlack = 1 + 1e-9;
    for (int n = 0;; ++n) {
      const double value = adds ? from.value + n * step.value : from.value * std::pow(times, n);
      if (value > to.value * kSlack) return;
      if (std::ssize(axis) >= explore::kMaxDesigns) refuse_size(range);
      axis.push_back({with_value(from, is_bandwidth(blank.knob) ? value : std::round(value))});
    }
  }

  double clock_mhz_;
  native::LevelNames levels_;
  std::vector<Setting> known_;
  std::map<std::string, std::string> owners_;  // The axis of each parameter.
};

}  // namespace

std::vector<Axis> read_axes(const Yaml& map, const Architecture& chip) {
  AxisReader reader(chip);
  std::vector<Axis> axes;
  Count designs = 1;
  for (const Yaml& entry : map.entries()) {
    refuse_doubtful_commas(entry);
    designs *= std::ssize(axes.emplace_back(reader.read(entry)));
    if (designs > explore::kMaxDesigns) refuse_size(entry);
  }
  return axes;
}

}  // namespace tilewright
