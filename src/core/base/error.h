#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace tilewright {

// A place in a user's file. The line is 0 where the format has none.
struct SourceLocation {
  std::string file;
  int line = 0;
  bool operator==(const SourceLocation&) const = default;
};

// The library throws; only a front end prints and picks the exit status.
// what() is "file:line: cause", with the remedy indented on a second line.
class Error : public std::runtime_error {
 public:
  Error(SourceLocation where, std::string cause, std::string remedy);

  const SourceLocation& where() const { return where_; }
  const std::string& cause() const { return cause_; }
  const std::string& remedy() const { return remedy_; }

 private:
  SourceLocation where_;
  std::string cause_;
  std::string remedy_;
};

// The input is malformed, contradicts itself or passes a stated limit.
class BadInput : public Error {
 public:
  using Error::Error;
};

// The input is well formed, but has no feasible answer.
class Infeasible : public Error {
 public:
  using Error::Error;
};

// What a user should know although the job goes on: a guess, a default, an ignored key.
using Notices = std::vector<std::string>;

// "file:line: text", leaving out the parts of the place that are unknown.
std::string located(const SourceLocation& where, const std::string& text);

// The remedy for a name that is not among `known`: the nearest one, or else all of them.
std::string suggest(const std::string& name, const std::vector<std::string>& known);

}  // namespace tilewright
