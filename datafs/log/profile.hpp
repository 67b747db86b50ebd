// Timing a program's own operations. docs/profiling.md shows it at work.
#pragma once

#include <atomic>
#include <cstdio>

#include "datafs/log/usage.hpp"

namespace datafs {

/// Gets what was measured since the window before. It must not flush or merge into its profile.
using ProfileSink = std::function<void(const Usage& window)>;

/// Prints a line for each op.
ProfileSink console_sink(std::FILE* stream = stderr);
/// Adds a row for each op to the table `dir`, with the window's number and the time at which it ended.
ProfileSink history_sink(const Dir& dir);

struct ProfileOptions {
  bool enabled = true;
  /// Also keeps totals for each nesting of scopes.
  bool by_stack = false;
  /// How often a thread of its own flushes; 0 for never.
  std::chrono::milliseconds interval = std::chrono::seconds(1);
  std::vector<ProfileSink> sinks;
  std::string device = "cpu";
  /// Hears of what fails in a flush of the thread or the destructor, in place of stderr. It must not throw.
  std::function<void(const std::exception&)> on_error;
};

/// What one call of an op gets done.
struct Workload {
  std::uint64_t bytes = 0;
  std::uint64_t flops = 0;
};

namespace detail {

struct ProfileSwitch {
  std::atomic<int> reasons = 0;  // to measure: being enabled, and each block under way
};
class ProfileState;
struct ProfileCell;

}  // namespace detail

/// Times its own life. Scopes end on the thread that began them, the inner one first.
class [[nodiscard]] ProfileScope {
 public:
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope() {
    if (cell_ != nullptr) end();
  }
  /// For work that is known only once it is done.
  void add(Workload more) {
    if (cell_ == nullptr) return;
    bytes_ += more.bytes;
    flops_ += more.flops;
  }

 private:
  friend class ProfileOp;
  friend class Profile;
  template <class Key>
  ProfileScope(detail::ProfileSwitch& state, Key op, Workload work) {
    if (state.reasons.load(std::memory_order_relaxed) != 0) begin(state, op, work);
  }
  void begin(detail::ProfileSwitch& state, std::size_t op, Workload work);
  void begin(detail::ProfileSwitch& state, std::string_view op, Workload work);
  void start(detail::ProfileCell& cell, Workload work) noexcept;
  void end() noexcept;

  detail::ProfileCell* cell_ = nullptr;
  // Set only with `cell_`, so that a scope that is off stores nothing.
  std::uint64_t bytes_;
  std::uint64_t flops_;
  std::int64_t start_;
};

/// A handle on one op, which spares looking up its name. Any number of threads may share one.
class ProfileOp {
 public:
  ProfileScope scope(Workload work = {}) const { return {*state_, index_, work}; }

 private:
  friend class Profile;
  ProfileOp(std::shared_ptr<detail::ProfileSwitch> state, std::size_t index)
      : state_(std::move(state)), index_(index) {}

  std::shared_ptr<detail::ProfileSwitch> state_;
  std::size_t index_;
};

/// Keeps each op's count, time, bytes and flops in a directory, as of the last flush. It adds to a profile that the
/// directory holds already. Safe from any thread; a scope waits for no lock once its thread has seen its op.
class Profile {
 public:
  explicit Profile(const Dir& dir, ProfileOptions options = {});
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  /// Flushes.
  ~Profile();

  /// An op's name is legal as a node's, and has no `;`.
  ProfileOp op(std::string_view name) const;
  ProfileScope scope(std::string_view op, Workload work = {}) const { return {*switch_, op, work}; }

  /// Scopes that have begun are still counted.
  void enable(bool enabled) const;
  /// Measures during `block` even if not enabled, and returns the scopes that ended meanwhile, on any thread.
  Usage measure(const std::function<void()>& block) const;

  /// All so far, flushed or not.
  Usage total() const;
  /// Adds to the total, as `Usage::merge` does.
  void merge(const Usage& other) const;
  /// Ends the window, updates the directory and calls each sink. Then throws the first error, if there was one; at
  /// the interval, errors go to `ProfileOptions::on_error`.
  void flush() const;

 private:
  std::shared_ptr<detail::ProfileSwitch> switch_;
  detail::ProfileState& state_;
};

}  // namespace datafs
