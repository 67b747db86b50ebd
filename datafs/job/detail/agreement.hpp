// How ranks learn of each other's failures, so that none is left waiting.
#pragma once

#include "datafs/job/job.hpp"

namespace datafs::detail {

/// Every exchange begins with the same message, so a rank can answer the others' next call without knowing which it is.
class Agreement {
 public:
  explicit Agreement(std::unique_ptr<Ranks> ranks) : ranks_(std::move(ranks)) {}

  int rank() const { return ranks_->rank(); }
  int size() const { return ranks_->size(); }
  /// Runs `work`, which must not communicate. If it throws on any rank, all throw the error of the lowest. They also
  /// throw if they are in different calls, or if one has left. `call` is a name such as "checkpoint".
  void together(std::string_view call, const std::function<void()>& work);
  /// The same. Returns whether `work` has returned true on any rank.
  bool any(std::string_view call, const std::function<bool()>& work);
  /// What `make` gives on each rank; nothing if that is empty on all of them, which is quick.
  std::vector<std::string> share(std::string_view call, const std::function<std::string()>& make);
  /// Makes the others' next call throw, without waiting for that.
  void leave(std::string_view message);
  /// Why no more calls can be made, once some rank has left or the ranks have made different calls.
  const std::optional<Error>& breach() const { return breach_; }

 private:
  std::unique_ptr<Ranks> ranks_;
  std::optional<Error> breach_;
};

/// A tree as bytes for another rank, and back.
std::string packed(Pinned dir);
Pinned unpacked(std::string bytes);

}  // namespace datafs::detail
