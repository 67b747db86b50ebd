#include "shell/browse/explorer.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/status.hpp"
#include "shell/browse/operands.hpp"
#include "shell/browse/plain_file.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

constexpr std::chrono::seconds patience(2);

void refuse_way_out(const std::string& path) {
  if (std::ranges::count(Path(path).names(), "..") != 0 || path.find('\0') != std::string::npos)
    throw UsageError("a path may not have '..' in it");
}

// Nothing while it is running. It may have been removed since it was listed.
std::string ending_of(const std::string& run) try {
  const RunState state = run_status(run).state;
  return state == RunState::running ? "" : run + std::string(to_string(state));
} catch (const Error& error) {
  return error.what();
}

}  // namespace

Explorer::Explorer(std::string root, const Call& browse)
    : root_(std::move(root)), reading_options_(browse.options), files_(load_options(browse)) {
  while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  files_.keep_tables();
  files_.open(root_);
  const SplitPath split = split_path(root_);
  files_.fence_in(split.is_folder ? split.on_disk : std::filesystem::canonical(split.on_disk).parent_path());
}

LoadOptions Explorer::load_options(const Call& browse) {
  LoadOptions options = browse.load_options();
  options.warn = [this](const std::string& message) { warn(message); };
  return options;
}

// A lazy node may warn from any thread, or during a download, when `mutex_` is not held.
void Explorer::warn(const std::string& message) {
  constexpr std::size_t most_remembered = 1000;
  const std::lock_guard lock(warning_mutex_);
  const std::string text = abridged(with_flags(message));
  if (unclaimed_warnings_.size() < most_remembered) unclaimed_warnings_.push_back(text);
  if (printed_warnings_.size() == most_remembered) printed_warnings_.clear();
  if (printed_warnings_.insert(text).second) fmt::print(stderr, "datafs: warning: {}\n", text);
}

std::vector<std::string> Explorer::take_warnings() {
  const std::lock_guard lock(warning_mutex_);
  return std::exchange(unclaimed_warnings_, {});
}

std::vector<std::string> Explorer::asked_paths(const Call& call) const {
  std::vector<std::string> all = call.has("path") ? call.values("path") : std::vector<std::string>(1);
  for (std::string& path : all) {
    refuse_way_out(path);
    const std::vector<std::string> names = Path(path).names();
    path = names.empty() ? root_ : fmt::format("{}/{}", root_, fmt::join(names, "/"));
  }
  return all;
}

// A name that the tree shows stands for itself, whatever it has in it.
bool Explorer::is_pattern(const std::string& path) {
  if (!is_glob(std::string_view(path).substr(root_.size()))) return false;
  try {
    files_.open(path);
    return false;
  } catch (const Error&) {
    return true;
  }
}

std::string Explorer::glob_of(const std::string& path) {
  if (is_pattern(path)) return escaped_glob(root_) + path.substr(root_.size());
  return is_glob(path) ? escaped_glob(path) : path;
}

std::vector<std::string> Explorer::matches_of(const std::string& glob) {
  std::vector<std::string> paths = is_glob(glob) ? files_.glob(glob) : std::vector{glob};
  const auto climbs = [](const std::string& path) { return std::ranges::count(Path(path).names(), ".."); };
  for (const std::string& path : paths) {
    if (climbs(path) != climbs(root_)) refuse_way_out(path);  // as braces can spell it
    files_.refresh(path, patience);
  }
  return paths;
}

std::string Explorer::first_path(const Call& call) {
  const std::string path = asked_paths(call).front();
  return is_pattern(path) ? matches_of(glob_of(path)).front() : path;
}

// It is found once for each question, so that all parts of the answer are of the same data. A question that names a
// version is content with what was made for that one.
std::string Explorer::version(const Call& call) {
  if (version_.empty()) version_ = call.has("version") ? call.value("version") : present_version(call);
  return version_;
}

// Of a glob, that of all the folder or archive in which it looks.
std::string Explorer::present_version(const Call& call) {
  std::string all;
  for (std::string path : asked_paths(call)) {
    if (is_pattern(path)) path.resize(path.rfind('/', path.find_first_of("*?[{", root_.size())));
    try {
      all += fmt::format("{}.", files_.refresh(path, patience));
    } catch (const Error& error) {
      // A damaged archive still has bytes to show.
      const std::optional<InputFile> file = call.value("view") == "file" ? plain_file_at(files_, path) : std::nullopt;
      if (!file) throw;
      all += fmt::format("{} {}.", shown(error.what()), file->size());
    }
  }
  // A job that is killed changes no file.
  std::string ended;
  if (call.value("view") == "runs") {
    for (const std::string& path : unfinished_runs_) ended += ending_of(path);
  }
  return ended.empty() ? all : all + std::to_string(std::hash<std::string>()(ended));
}

std::string Explorer::key(const Call& call, const std::vector<std::string>& ignored) {
  auto options = call.options;
  for (const std::string& option : ignored) options.erase(option);
  for (const char* option :
       {"first", "count", "form", "panel", "at-x", "at-y", "width", "height", "version", "runs-sort", "rank-sort"})
    options.erase(option);
  return fmt::format("{} {}", version(call), options);
}

std::unique_lock<std::mutex> Explorer::begin_question() {
  std::unique_lock lock(mutex_);
  version_.clear();
  warnings_.clear();
  run_globs_.paths.clear();
  take_warnings();
  return lock;
}

std::optional<Meta> Explorer::answer(std::string_view question, const Call& call) {
  const std::unique_lock lock = begin_question();
  if (question == "version") return version(call);
  if (question == "peers") return peers(call);
  if (question == "probe") return probe_answer(call);
  using Asking = Meta (Explorer::*)(const Call&);
  static const std::map<std::string_view, Asking> questions = {
      {"list", &Explorer::list},    {"node", &Explorer::node},       {"rows", &Explorer::rows},
      {"runs", &Explorer::runs},    {"ranking", &Explorer::ranking}, {"plot", &Explorer::plot},
      {"labels", &Explorer::labels}};
  const auto found = questions.find(question);
  if (found == questions.end()) return std::nullopt;
  Meta answer = (this->*found->second)(call);
  std::ranges::move(take_warnings(), std::back_inserter(warnings_));
  answer.set("warnings", warnings_);
  if (question == "rows") answer.set("asked", call.list("columns"));
  return answer;
}

}  // namespace datafs::shell
