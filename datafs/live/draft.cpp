#include "datafs/live/draft.hpp"

#include <fcntl.h>

#include <algorithm>

#include "datafs/base/resources.hpp"
#include "datafs/live/held_writes.hpp"
#include "datafs/table/table.hpp"

namespace datafs::detail {
namespace {

// Each check parses all that has come so far, so only a file's start is checked early.
constexpr std::size_t checked_bytes = 16 << 10;

// Below this size, applying the whole text again at each close costs little.
constexpr std::size_t small_text = 64 << 10;
// A text that stops in mid-line and would remove more rows than this was more likely cut short than meant.
constexpr std::size_t rows_worth_doubt = 1000;

// A draft is in the simulation's memory, which a runaway writer must not use up.
void check_size(std::uint64_t size, std::uint64_t before) {
  if (size > before && size > memory_limit() / 8)
    fail(std::errc::file_too_large, "a written file may take at most an eighth of the memory");
}

}  // namespace

Draft::Draft(Updater& updater, Dir dir, std::string name, int flags, const ContentPtr& start)
    : updater_(updater), dir_(std::move(dir)), name_(std::move(name)), appending_((flags & O_APPEND) != 0) {
  attempt([&] {
    form_ = updater_.target(dir_, name_);
    const bool plain = form_.kind == Kind::file;
    if (appending_ || !dir_.exists(form_.node)) refuse_if_held(dir_, form_.node);
    const bool empties = (flags & O_TRUNC) != 0 || !dir_.exists(form_.node);
    if (appending_ && !plain && form_.role != Form::Role::other && !empties) {
      fail(std::errc::invalid_argument, "only text and plain files can be appended to");
    }
    appending_ = appending_ && (plain || !empties);
    if (plain && (!dir_.exists(form_.node) || (empties && appending_))) updater_.write(dir_, form_, {});
    dirty_ = plain && empties && !appending_;
    if (start && !empties && !appending_) {
      StringSink sink;
      start->write_to(sink);
      bytes_ = std::move(sink.text);
    }
  });
}

Error Draft::described(const Error& error) const {
  return {error.code(), "write", (dir_.path() / name_).string(),
          error.action() == "update" ? error.path() + ": " + error.reason() : error.reason()};
}

template <class Work>
void Draft::attempt(Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw described(error);
  }
}

std::uint64_t Draft::size() const {
  const std::lock_guard lock(mutex_);
  return bytes_.size() + dropped_;
}

std::uint64_t Draft::position_of(std::uint64_t offset) const {
  if (dropped_ != 0 && offset < dropped_until_)
    fail(std::errc::invalid_seek, "a killed writer's last line was dropped, so the text can only be added to");
  return offset - dropped_;
}

std::string Draft::read(std::uint64_t offset, std::size_t size) const {
  const std::lock_guard lock(mutex_);
  const std::uint64_t position = position_of(offset);
  return position < bytes_.size() ? bytes_.substr(position, size) : "";
}

void Draft::write(std::uint64_t offset, std::string_view bytes, std::uint64_t writer) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  last_writer_ = writer;
  close_failed_ = false;
  dirty_ = true;
  if (appending_) return attempt([&] { append(bytes); });
  try {
    attempt([&] {
      offset = position_of(offset);
      const std::size_t before = bytes_.size();
      check_size(offset + bytes.size(), before);
      if (offset < progress_.bytes) progress_.rows = 0;
      bytes_.resize(std::max<std::size_t>(before, offset));
      bytes_.replace(offset, bytes.size(), bytes);
      if (offset == before && before < checked_bytes && !removed_)
        updater_.check_start(dir_, form_, std::string_view(bytes_).substr(0, checked_bytes), progress_);
    });
  } catch (const Error& error) {
    bytes_.clear();
    failure_ = error;
    throw;
  }
}

// A logger that goes on after a bad line loses only that write, and the rest of the line in which it ended.
void Draft::append(std::string_view bytes) {
  if (removed_) return;
  check_size(bytes_.size() + bytes.size(), bytes_.size());
  bytes_ += bytes;
  if (line_refused_) {
    const std::size_t end = whole_lines(bytes_, true);
    if (end == 0) return;
    updater_.warn(fmt::format("'{}': the line '{}' began in a write that failed, and is not added", dir_.path() / name_,
                              bytes_.substr(0, std::min<std::size_t>(end - 1, 40))));
    bytes_.erase(0, end);
    line_refused_ = false;
  }
  try {
    bytes_.erase(0, updater_.append(dir_, form_, bytes_));
  } catch (const Error&) {
    bytes_.erase(0, is_text() ? whole_lines(bytes_) : bytes_.size());
    line_refused_ = !bytes_.empty();
    throw;
  }
}

void Draft::resize(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  attempt([&] {
    check_size(size, bytes_.size());
    if (appending_ && form_.kind != Kind::file)
      fail(std::errc::invalid_argument, "a table that is being appended to cannot be cut");
    if (appending_) refuse_if_held(dir_, form_.node);
    if (appending_) return dir_.truncate(form_.node, size);
    if (size == 0) dropped_ = 0;
    size = position_of(size);
    dirty_ = form_.kind == Kind::file || (size != 0 && (dirty_ || size != bytes_.size()));
    if (size < progress_.bytes) progress_.rows = 0;
    bytes_.resize(size);
  });
}

std::size_t Draft::rows_in_store() const { return table(dir_.pin(form_.node)).rows(); }

void Draft::apply_text(std::string_view text) {
  const bool ends_in_mid_line = !text.empty() && !text.ends_with('\n');
  if (ends_in_mid_line && rows_in_store() > std::ranges::count(text, '\n') + rows_worth_doubt) {
    fail(Errc::malformed, "the text stops in mid-line, and would replace {} rows; end its last line if that is meant",
         rows_in_store());
  }
  try {
    updater_.write_text(dir_, form_, text, progress_);
  } catch (const Error& error) {
    if (progress_.has_rows() && !ends_in_mid_line) failure_ = described(error);  // no later line can mend it
    throw;
  }
}

void Draft::apply() {
  if (failure_) throw Error(*failure_);
  if (!dirty_ || removed_) return;
  attempt([&] {
    if (appending_ && !bytes_.empty())
      fail(Errc::malformed, "the last line has no line end, and is not added until it has one: '{}'",
           bytes_.substr(0, 40));
    if (appending_) return;
    if (is_text()) return apply_text(bytes_);
    updater_.write(dir_, form_, Bytes::copy(bytes_));
  });
  dirty_ = false;
}

// What it wrote may stop anywhere, so it replaces nothing, and its last line counts only if it is whole. Other
// programs that share the open file go on after its last whole line.
void Draft::end_killed() {
  const std::size_t fragment = bytes_.size() - whole_lines(bytes_);
  bytes_.resize(bytes_.size() - fragment);
  line_refused_ = false;
  if (!appending_) {
    dropped_ += fragment;
    dropped_until_ = bytes_.size() + dropped_;
    close_failed_ = true;
    if (!progress_.has_rows() && rows_in_store() != 0)
      fail(std::errc::io_error, "its writer was killed, so the old content stays");
    if (bytes_.size() > progress_.bytes) apply_text(bytes_);
    close_failed_ = false;
  }
  dirty_ = false;
  if (fragment != 0) fail(std::errc::io_error, "its writer was killed in mid-line, so that line is not added");
}

void Draft::flush() {
  const std::lock_guard lock(mutex_);
  apply();
}

void Draft::close(std::uint64_t writer, const std::function<bool()>& is_killed) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  if (!dirty_ || removed_ || (last_writer_ != 0 && writer != last_writer_)) return;
  if (is_text() && is_killed()) return attempt([&] { end_killed(); });
  if (is_text() && !appending_ && progress_.has_rows() && bytes_.size() > small_text && !bytes_.ends_with('\n')) return;
  close_failed_ = true;
  apply();
  close_failed_ = false;
}

void Draft::release() {
  const std::lock_guard lock(mutex_);
  if (!failure_ && !close_failed_) apply();
}

void Draft::moved(const Dir& dir, const std::string& name, const Dir* to, const std::string& new_name) {
  const std::lock_guard lock(mutex_);
  if (dir != dir_ || name != name_ || removed_) return;
  removed_ = to == nullptr;
  if (removed_) return;
  dir_ = *to;
  name_ = new_name;
  progress_ = {};
  attempt([&] { form_ = updater_.target(dir_, name_); });
}

}  // namespace datafs::detail
