#pragma once

#include "datafs/io/detail/update.hpp"

namespace datafs::detail {

/// What has been written to one open file. The store sees it at `flush` or, when appending, a line at a time.
class Draft {
 public:
  /// `flags` are those of `open`. `start` is what the file holds unless it is truncated or appended to.
  Draft(Updater& updater, Dir dir, std::string name, int flags, const ContentPtr& start);

  bool is_appending() const { return appending_; }
  std::uint64_t size() const;
  std::string read(std::uint64_t offset, std::size_t size) const;
  void write(std::uint64_t offset, std::string_view bytes);
  void resize(std::uint64_t size);
  /// Applies all that was written, if there are new bytes. A duplicated descriptor's close calls it too, even
  /// before the first write.
  void flush();

  /// Tells it that a name was renamed or, without `to`, removed.
  void moved(const Dir& dir, const std::string& name, const Dir* to, const std::string& new_name);

 private:
  template <class Work>
  void attempt(Work work);

  Updater& updater_;
  mutable std::mutex mutex_;
  Dir dir_;
  std::string name_;
  Form form_;
  std::string bytes_;  // when appending, only a line that is not complete yet
  bool appending_;
  bool dirty_ = false;
  bool removed_ = false;
  std::optional<Error> failure_;  // after a refused write, the rest must not pass for the whole
};

}  // namespace datafs::detail
