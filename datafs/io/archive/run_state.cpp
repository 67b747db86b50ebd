#include "datafs/io/archive/cache.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/saved_tree.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/status.hpp"

namespace datafs {
namespace {

std::optional<RunState> declared_state(const Meta& meta) {
  for (const RunState state :
       {RunState::running, RunState::finished, RunState::dead, RunState::failed, RunState::interrupted}) {
    if (meta[state_key] == Meta(to_string(state))) return state;
  }
  return std::nullopt;
}

// By its name, a tar or a compressed zip.
bool may_pack_runs(std::string_view name) {
  for (; stem_of(name) != name; name = stem_of(name)) {
    const auto ends_in = [&](const char* extension) { return detail::has_extension(name, extension); };
    if (std::ranges::any_of(std::array{".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tzst"}, ends_in)) return true;
  }
  return false;
}

bool is_read_from_text(const Pinned& node) {
  const Format* format = find_format(detail::file_name_of(node));
  return format != nullptr && format->text;
}

// `dir` is listed. A `Run` has its log under that name.
bool is_or_has_log(const Pinned& dir) {
  if (detail::is_log(dir.shared_meta)) return true;
  const Pinned* child = dir.find("log");
  if (child == nullptr || !child->is_directory() || is_read_from_text(*child)) return false;
  Pinned log = *child;
  log.expand(1);
  return detail::is_log(log.shared_meta);
}

// Delimited text has none, and other folders may be long to list.
bool may_have_metadata(const SplitPath& split) {
  std::error_code ignored;
  if (split.is_folder) return !split.inner.empty() || std::filesystem::exists(split.on_disk / ".datafs.json", ignored);
  const Format* format = find_format(split.on_disk.string());
  return format != nullptr && !format->text && (format->is_written() || may_pack_runs(split.on_disk.native()));
}

// As MLflow records it in the folder of a run. A zip is a run of its own, whatever folder it lies in.
std::optional<RunState> state_in_folder(Files& files, const std::string& path, bool is_in_zip) {
  for (Path place = std::filesystem::path(path).lexically_normal().string();; place = place.parent_path()) {
    if (is_in_zip && files.split(place.string()).inner.empty()) return std::nullopt;
    if (const FolderFormat* format = find_folder_format(files, place)) {
      try {
        return format->state ? format->state(files, place) : std::nullopt;
      } catch (const Error& error) {
        if (error.code() != Errc::malformed) throw;
        return RunState::dead;  // it was killed while it wrote that record
      }
    }
    if (place.filename().empty() || place.filename() == "..") return std::nullopt;
  }
}

// Without the folders that other programs keep around it.
struct OwnState {
  std::optional<RunState> state;
  bool has_log = false;  // a copy of a run that had not finished would say so
};

OwnState own_state(Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  if (is_in_job(split)) return {run_status(split.on_disk).state};
  const auto file = split.is_folder ? std::nullopt : find_run_file(split.on_disk);
  const std::optional<RunState> of_file = file ? std::optional(run_status(*file).state) : std::nullopt;
  if (of_file.value_or(RunState::finished) != RunState::finished) return {of_file};
  bool has_log = false;
  std::filesystem::path place = std::filesystem::path(path + "/.").lexically_normal().parent_path();
  for (; place.has_filename() && may_have_metadata(files.split(place)); place = place.parent_path()) {
    std::optional<Pinned> dir = files.find(place, OpenAs::data);
    if (!dir || !dir->is_directory() || is_read_from_text(*dir)) continue;
    dir->expand(1);
    if (const auto state = declared_state(dir->meta())) return {state};
    has_log = has_log || (!of_file && is_or_has_log(*dir));
  }
  const std::optional<RunState> recorded = file ? state_in_folder(files, path, true) : std::nullopt;
  return {recorded ? recorded : of_file, has_log};
}

OwnState kept_own_state(Files& files, const std::string& path) {
  detail::CacheSlot slot(files, path, "state");
  if (const auto kept = slot.kept<OwnState>()) return *kept;
  const OwnState own = own_state(files, path);
  if (own.state != RunState::running) slot.keep(own, 0);  // a job may have taken the lock just now
  return own;
}

}  // namespace

std::optional<RunState> state_of_run(Files& files, const std::string& path) {
  const OwnState own = kept_own_state(files, path);
  const std::optional<RunState> state = own.state ? own.state : state_in_folder(files, path, false);
  return !state && own.has_log ? RunState::finished : state;
}

}  // namespace datafs
