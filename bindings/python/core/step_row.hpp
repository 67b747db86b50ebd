// The newest row of a `Run`. It stays open for more calls with its step, until another step comes or it has to be
// saved.
#pragma once

#include <mutex>

#include "datafs/log/log.hpp"

namespace datafs::python {

/// It holds no Python object, since the threads of `Autosave` end it.
class StepRow {
 public:
  static constexpr const char* level = "step";
  /// The directory beside that, in which each key's files are named by their steps.
  static constexpr const char* files = "files";

  /// Goes on with what `dir` holds.
  Log open(const Dir& dir);

  /// The latest that was logged.
  std::optional<std::int64_t> step() const { return step_; }
  /// Throws if it goes back, unless that is how a resumed run begins.
  void check(std::int64_t step) const;

  /// Of the first call after a resume. If the row of its step has one of them, it is done again, and all its values go.
  void note_keys(std::vector<std::string> keys) {
    if (!has_logged_) first_keys_ = std::move(keys);
  }

  /// Calls `set`, which gives stats their values, while the row of that step is open.
  template <class Set>
  void add(std::int64_t step, Set set) {
    const std::lock_guard lock(mutex_);
    const bool was_saved = go_to(step);
    set();
    if (was_saved) end();  // so that no flush finds it gone
  }

  /// For `AutosaveOptions::write_held_back`.
  bool end_after(std::chrono::milliseconds at_least);

 private:
  /// Returns whether the row had ended before.
  bool go_to(std::int64_t step);
  bool go_back_to(std::int64_t step);
  void remove_files_after(std::int64_t step) const;
  void end();

  struct Opened {
    Dir dir;
    Log log;
    Stat<double> wall_time;
  };

  std::timed_mutex mutex_;
  std::unique_ptr<Opened> of_;
  std::optional<std::int64_t> step_;
  std::vector<std::string> first_keys_;
  bool is_open_ = false;
  bool has_logged_ = false;
  std::chrono::system_clock::time_point opened_;
};

}  // namespace datafs::python
