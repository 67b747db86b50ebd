#pragma once

#include "datafs/base/fork.hpp"
#include "datafs/io/journal/run.hpp"

namespace datafs::detail {

/// A run that is followed, and that resolvers on several threads may share.
class SharedRun {
 public:
  explicit SharedRun(Run run) : run_(std::move(run)) {}

  Pinned tree() {
    const std::lock_guard lock(mutex_);
    return run_.tree();
  }
  /// Takes in what is new. The number changes whenever that is anything, whoever has asked.
  std::uint64_t refresh() {
    const std::lock_guard lock(mutex_);
    return run_.refresh() ? ++version_ : version_;
  }
  bool has_journal() {
    const std::lock_guard lock(mutex_);
    return run_.has_journal();
  }
  std::optional<std::string> problem() {
    const std::lock_guard lock(mutex_);
    return run_.problem() ? std::optional(run_.label() + ": " + *run_.problem()) : std::nullopt;
  }

 private:
  ForkSafeMutex mutex_;
  Run run_;
  std::uint64_t version_ = 0;
};

}  // namespace datafs::detail
