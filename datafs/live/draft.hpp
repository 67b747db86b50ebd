#pragma once

#include "datafs/live/update.hpp"

namespace datafs::detail {

/// What has been written to one open file. The store sees it at `flush` or, when appending, a line at a time.
///
/// Text from a writer that is killed replaces no rows, though its whole lines go into an empty table. A kill cannot be
/// seen through a pipe, as in `prog | cat`, so text that stops in mid-line is refused if it would remove over 1,000
/// rows.
class Draft {
 public:
  /// `flags` are those of `open`. `start` is what the file holds unless it is truncated or appended to.
  Draft(Updater& updater, Dir dir, std::string name, int flags, const ContentPtr& start);

  bool is_appending() const { return appending_; }
  std::uint64_t size() const;
  std::string read(std::uint64_t offset, std::size_t size) const;
  /// `writer` tells apart the processes that share the open file.
  void write(std::uint64_t offset, std::string_view bytes, std::uint64_t writer);
  void resize(std::uint64_t size);
  /// Applies all that was written, if there are new bytes.
  void flush();
  /// A process has closed one descriptor of the file, perhaps by dying. Only the last writer's close flushes.
  void close(std::uint64_t writer, const std::function<bool()>& is_killed);
  /// The last descriptor is gone. Applies what `close` has put off.
  void release();

  /// Tells it that a name was renamed or, without `to`, removed.
  void moved(const Dir& dir, const std::string& name, const Dir* to, const std::string& new_name);

 private:
  template <class Work>
  void attempt(Work work);
  Error described(const Error& error) const;
  bool is_text() const { return form_.role == Form::Role::other; }
  std::uint64_t position_of(std::uint64_t offset) const;
  void append(std::string_view bytes);
  void apply();
  void apply_text(std::string_view text);
  void end_killed();
  std::size_t rows_in_store() const;

  Updater& updater_;
  mutable std::mutex mutex_;
  Dir dir_;
  std::string name_;
  Form form_;
  std::string bytes_;  // when appending, only a line that is not complete yet
  bool appending_;
  bool line_refused_ = false;  // that line began in a write that failed
  std::uint64_t dropped_ = 0;  // of killed writers' last lines; the kernel's offsets still count these bytes
  std::uint64_t dropped_until_ = 0;
  TextProgress progress_;
  std::uint64_t last_writer_ = 0;
  bool dirty_ = false;
  bool close_failed_ = false;  // its writer has been told that the bytes so far are refused
  bool removed_ = false;
  std::optional<Error> failure_;  // after a refused write, the rest must not pass for the whole
};

}  // namespace datafs::detail
