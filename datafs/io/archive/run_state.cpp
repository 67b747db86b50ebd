#include "datafs/io/archive/cache.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/io/format.hpp"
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

// Delimited text has none, and other folders may be long to list.
bool may_have_metadata(const SplitPath& split) {
  std::error_code ignored;
  if (split.is_folder) return !split.inner.empty() || std::filesystem::exists(split.on_disk / ".datafs.json", ignored);
  const Format* format = find_format(split.on_disk.string());
  return format != nullptr && format->is_written() && !format->text;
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
std::optional<RunState> own_state(Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  if (is_in_job(split)) return run_status(split.on_disk).state;
  const auto file = split.is_folder ? std::nullopt : find_run_file(split.on_disk);
  const std::optional<RunState> of_file = file ? std::optional(run_status(*file).state) : std::nullopt;
  if (of_file.value_or(RunState::finished) != RunState::finished) return of_file;
  std::filesystem::path place = std::filesystem::path(path + "/.").lexically_normal().parent_path();
  for (; place.has_filename() && may_have_metadata(files.split(place)); place = place.parent_path()) {
    std::optional<Pinned> dir = files.find(place, OpenAs::data);
    if (!dir || !dir->is_directory()) continue;
    dir->expand(1);
    if (const auto state = declared_state(dir->meta())) return state;
  }
  const std::optional<RunState> recorded = file ? state_in_folder(files, path, true) : std::nullopt;
  return recorded ? recorded : of_file;
}

std::optional<RunState> kept_own_state(Files& files, const std::string& path) {
  detail::CacheSlot slot(files, path, "state");
  if (const auto kept = slot.kept<std::optional<RunState>>()) return *kept;
  const std::optional<RunState> state = own_state(files, path);
  if (state != RunState::running) slot.keep(state, 0);  // a job may have taken the lock just now
  return state;
}

}  // namespace

std::optional<RunState> state_of_run(Files& files, const std::string& path) {
  const std::optional<RunState> own = kept_own_state(files, path);
  return own ? own : state_in_folder(files, path, false);
}

}  // namespace datafs
