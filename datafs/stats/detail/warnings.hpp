// Warnings that hold in many places, each given once.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace datafs::detail {

class Sample;

/// A reason to doubt a reducer's result, which is as defined but might be trusted too far.
struct Caveat {
  const char* warning;
  /// The figures that show it, or nothing if it does not hold.
  std::string (*find)(Sample&);
};

class Warnings {
 public:
  void add(const std::string& message);
  /// It will read "MESSAGE in PATH and 3 more".
  void add(const std::string& message, const std::string& path);
  /// `describe` says where it holds, and is called only for the first few places.
  void add(const Caveat& caveat, const std::function<std::string()>& describe);
  /// Adds those of later work.
  void merge(const Warnings& later);
  /// In the order in which they came, to `warn` or else to stderr.
  void report(const std::function<void(const std::string&)>& warn = {}) const;
  bool empty() const { return found_.empty(); }

  /// Follows the description of each place of a caveat, such as " in run.zip".
  std::string context;

 private:
  struct Found {
    std::string message;
    bool is_caveat = false;
    std::vector<std::string> places;
    std::size_t others = 0;

    void add_place(const std::function<std::string()>& describe);
    std::string text() const;
  };
  Found& entry(const std::string& message, bool is_caveat);

  std::vector<Found> found_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace datafs::detail
