// `Job::State`: starting, and going on with what is there.
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/io/ranks/marks.hpp"
#include "datafs/job/detail/inheritance.hpp"
#include "datafs/job/detail/state.hpp"

namespace datafs {

using namespace detail;

Job::State::State(Dir dir, const fs::path& folder, std::unique_ptr<Ranks> ranks, AutosaveOptions options)
    : dir_(std::move(dir)), folder_(folder), label_(folder), options_(std::move(options)), ranks_(std::move(ranks)) {}

// A placed series may get other cells, which the same file could not hold.
void Job::State::open() {
  stretches_ = take_folder();
  const int next_number = stretches_.empty() ? 1 : stretches_.back().number + 1;
  Restart restart = find_restart(ranks_, folder_, stretches_);
  saved_ = std::move(restart.saved);
  last_serial_ = saved_.serial();
  resumed_ = !saved_.stretches.empty();
  if (!resumed_) {
    ranks_.together("open", [&] {
      if (job_folder_ && restart.holds_rows) job_folder_->set_aside();
      if (job_folder_ && !job_folder_->manifest().empty()) job_folder_->commit({});
    });
    return begin_stretch(1);
  }
  const bool is_in_last_stretch = saved_.stretches.size() == stretches_.size() && !stretches_.back().checkpoint;
  if (is_in_last_stretch && stretches_.back().ranks == ranks_.size() && !saved_.blocks.has_series())
    return go_on_in_the_same_files();
  begin_stretch(next_number);
}

Manifest Job::State::take_folder() {
  const std::vector<std::string> settings = ranks_.share("open", [&] {
    if (label_.empty()) detail::fail(std::errc::no_such_file_or_directory, "the path is empty");
    if (options_.if_exists == IfExists::resume) {
      detail::fail(std::errc::invalid_argument,
                   "the ranks' last flushes are of different steps, so set if_exists to IfExists::from_checkpoint");
    }
    folder_ = writable_path(folder_);
    return fmt::format("{} {}", static_cast<int>(options_.if_exists), folder_.filename().string());
  });
  if (std::ranges::count(settings, settings.front()) != ranks_.size())
    detail::fail(std::errc::invalid_argument, "all ranks must give the same folder, and the same if_exists");
  const std::vector<std::string> manifests = ranks_.share("open", [&] {
    return ranks_.rank() == 0 ? to_text(job_folder_.emplace(folder_, options_.if_exists).manifest()) : "";
  });
  Manifest manifest = parse_manifest(manifests.front());
  ranks_.together("open", [&] {
    if (!read_manifest(folder_))
      detail::fail(std::errc::no_such_file_or_directory, "all ranks must see the same folder, on a shared file system");
  });
  return manifest;
}

bool Job::State::takes(Pinned& checkpoint) {
  if (checkpoint_serial(checkpoint) != saved_.serial()) return false;
  remove_marks(checkpoint);
  return true;
}

void Job::State::before_writing() {
  try {
    ranks_.together("open", [] {});
  } catch (const Error& error) {
    refusal_ = error;
    throw;
  }
}

// No rank writes before all have loaded their checkpoint. Then each drops what came after it. A kill between two ranks
// leaves that checkpoint the newest that all have.
void Job::State::go_on_in_the_same_files() {
  std::exception_ptr failure;
  try {
    autosave_.emplace(dir_, folder_ / stretches_.back().file_of(ranks_.rank()), options_, static_cast<RunHooks*>(this));
  } catch (...) {
    failure = std::current_exception();
  }
  if (refusal_) throw Error(*refusal_);
  // On a rank that has not come to `before_writing`, this answers the others' call there.
  ranks_.together("open", [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

Pinned Job::State::inheritance() {
  const JobStretch& before = saved_.stretches.back();
  const auto checkpoint_of = [&](int rank) {
    return RankFile(folder_ / before.file_of(rank)).checkpoint(saved_.serial());
  };
  const std::vector<std::string> common = ranks_.share("open", [&]() -> std::string {
    if (ranks_.rank() != 0 || before.ranks == ranks_.size()) return "";
    std::vector<Pinned> checkpoints;
    checkpoints.reserve(static_cast<std::size_t>(before.ranks));
    for (int rank = 0; rank < before.ranks; ++rank) checkpoints.push_back(checkpoint_of(rank));
    return packed(common_inheritance(checkpoints));
  });
  Pinned mine;
  ranks_.together("open", [&] {
    mine = common.empty() ? own_inheritance(checkpoint_of(ranks_.rank()))
                          : share_of(unpacked(common.front()), ranks_.rank());
  });
  return mine;
}

// 1. Each rank makes a new file. A kill leaves files that the manifest does not list, and so do not count.
// 2. The manifest lists them, and says where the stretch before ends. That one's files never change.
void Job::State::begin_stretch(int number) {
  Pinned inherited = resumed_ ? inheritance() : Pinned();
  stretches_ = saved_.stretches;
  stretches_.push_back({number, ranks_.size()});
  const fs::path file = folder_ / stretches_.back().file_of(ranks_.rank());
  try {
    ranks_.together("open", [&] {
      if (resumed_) require_no_log(dir_);
      if (resumed_) load_saved(dir_, std::move(inherited), label_);
      AutosaveOptions options = options_;
      options.if_exists = IfExists::replace;
      autosave_.emplace(dir_, file, options, static_cast<RunHooks*>(this));
    });
  } catch (const Error&) {
    autosave_.reset();
    std::error_code ignored;
    fs::remove(file, ignored);
    throw;
  }
  ranks_.together("open", [&] {
    if (job_folder_) job_folder_->commit(stretches_);
  });
}

}  // namespace datafs
