// Results that are as defined, but that a reader might trust too far.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace datafs::detail {

class Sample;

/// A reason to doubt a reducer's result.
struct Caveat {
  const char* warning;
  /// The figures that show it, or nothing if it does not hold.
  std::string (*find)(Sample&);
};

/// Gathers the places where caveats hold, so that each caveat is one warning.
class Warnings {
 public:
  /// `describe` says where it holds, and is called only for the first few places.
  void add(const Caveat& caveat, const std::function<std::string()>& describe);
  /// To `warn`, or else to stderr.
  void report(const std::function<void(const std::string&)>& warn = {}) const;
  bool empty() const { return found_.empty(); }

  /// Follows the description of each place that is added, such as " in run.zip".
  std::string context;

 private:
  struct Found {
    const Caveat* caveat;
    std::vector<std::string> named;
    std::size_t others = 0;
  };
  std::vector<Found> found_;
};

}  // namespace datafs::detail
