#include "datafs/log/detail/checkpoint.hpp"

#include <unordered_set>

#include "datafs/base/fork.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {
namespace {

class OpenLogs {
 public:
  // Never destroyed, since a static log may outlive any other static.
  static OpenLogs& all() {
    static auto* const logs = new OpenLogs;
    return *logs;
  }

  void add(const std::shared_ptr<LogState>& log) {
    const std::lock_guard lock(mutex_);
    if (logs_.size() >= sweep_at_) {
      std::erase_if(logs_, [](const auto& known) { return known.expired(); });
      sweep_at_ = 2 * logs_.size();
    }
    logs_.push_back(log);
  }

  std::vector<std::shared_ptr<LogState>> newest_first() {
    std::vector<std::shared_ptr<LogState>> living;
    const std::lock_guard lock(mutex_);
    for (auto known = logs_.rbegin(); known != logs_.rend(); ++known) {
      if (auto log = known->lock()) living.push_back(std::move(log));
    }
    return living;
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<std::weak_ptr<LogState>> logs_;
  std::size_t sweep_at_ = 0;
};

// A stat keeps its log alive after another has been opened on the directory. Only the newest counts.
std::vector<std::shared_ptr<LogState>> logs_within(const Dir& top) {
  const std::vector<std::shared_ptr<LogState>> living = OpenLogs::all().newest_first();
  std::vector<std::shared_ptr<LogState>> within;
  std::unordered_set<const DirNode*> dirs;
  const std::lock_guard lock(Access::tree(top)->mutex);
  for (const std::shared_ptr<LogState>& log : living) {
    if (Access::tree(log->dir) != Access::tree(top)) continue;
    const DirNode& dir = Access::node(log->dir);
    if (is_within(&dir, Access::node(top)) && dirs.insert(&dir).second) within.push_back(log);
  }
  return within;
}

}  // namespace

void note_open_log(const std::shared_ptr<LogState>& log) { OpenLogs::all().add(log); }

StoredOpenRows::StoredOpenRows(const Dir& top) : logs_(logs_within(top)) {
  begun_.reserve(logs_.size());
  for (const std::shared_ptr<LogState>& log : logs_) {
    const std::lock_guard lock(log->mutex);
    try {
      log->begin_checkpoint();
      begun_.emplace_back(log.get());
    } catch (const Error& error) {
      if (error.code() != Errc::removed) throw;  // a log that has lost a counter can end no more rows
    }
  }
}

void StoredOpenRows::Ender::operator()(LogState* log) const noexcept {
  try {
    const std::lock_guard lock(log->mutex);
    log->end_checkpoint();
  } catch (const std::exception&) {
    // Without memory, the metadata stays until a higher level ends.
  }
}

}  // namespace datafs::detail
