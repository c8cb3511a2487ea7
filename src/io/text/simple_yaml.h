#pragma once

#include <string_view>

namespace YAML {
class EventHandler;
}

namespace tilewright {

// Reports the events that yaml-cpp would, in a small part of its time, for the YAML and JSON that
// most files keep to: one list or map, with comments, anchors, and scalars of one line without
// escapes. Returns false at anything else, bad syntax included. The events so far are then void.
// The handler must refuse deep nesting.
bool parse_simple_yaml(std::string_view text, YAML::EventHandler& events);

}  // namespace tilewright
