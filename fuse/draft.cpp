#include "fuse/draft.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace datafs::detail {
namespace {

// Each check parses all that has come so far, so only a file's start is checked early.
constexpr std::size_t checked_bytes = 16 << 10;

// A draft is in the simulation's memory, which a runaway writer must not use up.
void check_size(std::uint64_t size, std::uint64_t before) {
  static const auto memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (size > before && size > memory / 8)
    fail(std::errc::file_too_large, "a written file may take at most an eighth of the memory");
}

}  // namespace

Draft::Draft(Updater& updater, Dir dir, std::string name, int flags, const ContentPtr& start)
    : updater_(updater), dir_(std::move(dir)), name_(std::move(name)), appending_((flags & O_APPEND) != 0) {
  attempt([&] {
    form_ = updater_.target(dir_, name_);
    const bool plain = form_.kind == Kind::file;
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

template <class Work>
void Draft::attempt(Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.code(), "write", (dir_.path() / name_).string(),
                error.action() == "update" ? error.path() + ": " + error.reason() : error.reason());
  }
}

std::uint64_t Draft::size() const {
  const std::lock_guard lock(mutex_);
  return bytes_.size();
}

std::string Draft::read(std::uint64_t offset, std::size_t size) const {
  const std::lock_guard lock(mutex_);
  return offset < bytes_.size() ? bytes_.substr(offset, size) : "";
}

void Draft::write(std::uint64_t offset, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  const std::size_t before = bytes_.size();
  try {
    attempt([&] {
      if (appending_) offset = before;
      check_size(offset + bytes.size(), before);
      bytes_.resize(std::max<std::size_t>(before, offset));
      bytes_.replace(offset, bytes.size(), bytes);
      dirty_ = true;
      if (appending_) {
        bytes_.erase(0, removed_ ? bytes_.size() : updater_.append(dir_, form_, bytes_));
      } else if (offset == before && before < checked_bytes && !removed_) {
        updater_.check_start(dir_, form_, std::string_view(bytes_).substr(0, checked_bytes));
      }
    });
  } catch (const Error& error) {
    // A logger that goes on after one bad line loses only that write.
    bytes_.clear();
    if (!appending_) failure_ = error;
    throw;
  }
}

void Draft::resize(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  attempt([&] {
    check_size(size, bytes_.size());
    if (appending_ && form_.kind != Kind::file)
      fail(std::errc::invalid_argument, "a table that is being appended to cannot be cut");
    if (appending_) return dir_.truncate(form_.node, size);
    dirty_ = form_.kind == Kind::file || (size != 0 && (dirty_ || size != bytes_.size()));
    bytes_.resize(size);
  });
}

void Draft::flush() {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  if (!dirty_ || removed_) return;
  attempt([&] {
    // A killed writer looks like one that closed, so half a line is never taken for a row.
    if (appending_ && !bytes_.empty())
      fail(Errc::malformed, "the last line has no line end, and is not added: '{}'", bytes_.substr(0, 40));
    if (!appending_) updater_.write(dir_, form_, Bytes::copy(bytes_));
  });
  dirty_ = false;
}

void Draft::moved(const Dir& dir, const std::string& name, const Dir* to, const std::string& new_name) {
  const std::lock_guard lock(mutex_);
  if (dir != dir_ || name != name_ || removed_) return;
  removed_ = to == nullptr;
  if (removed_) return;
  dir_ = *to;
  name_ = new_name;
  attempt([&] { form_ = updater_.target(dir_, name_); });
}

}  // namespace datafs::detail
