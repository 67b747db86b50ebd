// Windows: gathering the threads' counts, and handing them on.
#include "datafs/log/profile.hpp"

#include <unistd.h>

#include <list>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/base/repeater.hpp"
#include "datafs/base/text.hpp"
#include "datafs/log/detail/counters.hpp"

namespace datafs {
namespace {

std::string identity_of(const std::string& device) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return printable(fmt::format("{}:{}:{}", host.data(), getpid(), device));
}

void flush_or_report(const Profile& profile, const ProfileOptions& options) noexcept {
  const auto report = [&](const std::exception& error) {
    if (options.on_error) return options.on_error(error);
    detail::print_warning(fmt::format("a profile's flush failed: {}", error.what()));
  };
  try {
    profile.flush();
  } catch (const std::exception& error) {
    report(error);
  } catch (...) {
    report(std::runtime_error("a sink threw something that is no exception"));
  }
}

}  // namespace

class detail::ProfileState : public Counters {
 public:
  ProfileState(Dir dir, ProfileOptions options)
      : dir(std::move(dir)), options(std::move(options)), total(empty()), window(total) {}

  Usage empty() const { return {.identity = identity_, .start = collected_, .end = collected_}; }

  /// Under `mutex`: adds what the threads have counted to all that is open.
  void collect() {
    Usage more = take(options.by_stack);
    more.identity = identity_;
    more.start = collected_;
    more.end = collected_ =
        began_ + std::chrono::duration_cast<Time::duration>(std::chrono::steady_clock::now() - steady_began_);
    total.merge(more);
    window.merge(more);
    for (Usage& block : blocks) block.merge(more);
  }

  const Dir dir;
  const ProfileOptions options;
  const pid_t owner = getpid();

 private:
  const std::string identity_ = identity_of(options.device);
  // The wall clock may be set back, so it is read once.
  const Time began_ = Time::clock::now();
  const std::chrono::steady_clock::time_point steady_began_ = std::chrono::steady_clock::now();
  Time collected_ = began_;

 public:
  std::atomic<bool> enabled = false;
  std::mutex flushing;  // held while sinks run, so that they get windows in order
  ForkSafeMutex mutex;
  Usage total;
  Usage window;
  std::list<Usage> blocks;
  std::optional<Repeater> repeater;
  std::shared_ptr<ProfileSwitch> abandoned;  // itself, if it must never be destroyed
};

Profile::Profile(const Dir& dir, ProfileOptions options)
    : switch_(std::make_shared<detail::ProfileState>(dir, std::move(options))),
      state_(static_cast<detail::ProfileState&>(*switch_)) {
  if (dir.meta().contains("profile")) merge(Usage::from_directory(dir.pin()));
  for (const char* name : {"summary", "ops", "stacks", "remotes"}) {
    if (dir.exists(name) && !dir.meta().contains("profile"))
      throw Error(make_error_code(std::errc::file_exists), "keep a profile in", dir.path().string(),
                  fmt::format("it would replace '{}'", name));
  }
  enable(state_.options.enabled);
  if (state_.options.interval.count() > 0)
    state_.repeater.emplace(state_.options.interval, [this] { flush_or_report(*this, state_.options); });
}

Profile::~Profile() {
  if (state_.owner != getpid()) {
    // A forked child has neither the thread nor, perhaps, the locks, so it leaves the state alone for good.
    state_.abandoned = switch_;
    return;
  }
  state_.repeater.reset();
  flush_or_report(*this, state_.options);
}

ProfileOp Profile::op(std::string_view name) const { return {switch_, state_.op_index(name)}; }

void Profile::enable(bool enabled) const {
  if (state_.enabled.exchange(enabled) != enabled) state_.reasons += enabled ? 1 : -1;
}

Usage Profile::measure(const std::function<void()>& block) const {
  std::unique_lock lock(state_.mutex);
  state_.collect();
  const auto open = state_.blocks.insert(state_.blocks.end(), state_.empty());
  ++state_.reasons;
  lock.unlock();
  std::exception_ptr failure;
  try {
    block();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  --state_.reasons;
  state_.collect();
  Usage measured = std::move(*open);
  state_.blocks.erase(open);
  if (failure) std::rethrow_exception(failure);
  return measured;
}

Usage Profile::total() const {
  const std::lock_guard lock(state_.mutex);
  state_.collect();
  return state_.total;
}

void Profile::merge(const Usage& other) const {
  const std::lock_guard lock(state_.mutex);
  state_.total.merge(other);
}

void Profile::flush() const {
  const detail::DefaultFloats floats;
  std::unique_lock flushing(state_.flushing, std::defer_lock);
  if (state_.owner == getpid()) flushing.lock();  // a forked child may have inherited it locked
  std::unique_lock lock(state_.mutex);
  state_.collect();
  const Usage window = std::exchange(state_.window, state_.empty());
  const Usage total = state_.total;
  lock.unlock();
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  };
  attempt([&] { state_.dir.put({}, total.to_directory(), CopyOptions::overwrite_existing); });
  for (const ProfileSink& sink : state_.options.sinks) attempt([&] { sink(window); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace datafs
