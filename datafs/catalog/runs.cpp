#include <algorithm>
#include <map>
#include <set>

#include "datafs/catalog/detail/stray_zips.hpp"
#include "datafs/catalog/runs.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/model/detail/run_names.hpp"
#include "datafs/model/schema.hpp"

namespace datafs {

using namespace detail;

namespace {

bool is_part_of_a_run(const std::string& name) {
  const auto takes_it = [&](const Format* format) {
    return format->belongs_together && format->belongs_together(name);
  };
  return name == ".datafs.json" || std::ranges::any_of(formats(), takes_it);
}

bool is_phase_of_a_run(const std::string& folder) {
  return std::ranges::count(std::array<std::string_view, 5>{"train", "validation", "val", "test", "eval"}, folder) != 0;
}

// A folder that Hydra or Lightning has made for one job. Whatever else is in it, such as a model, is that job's.
bool is_of_one_job(const std::string& name, const std::vector<DirEntry>& entries) {
  const auto has = [&](const char* entry) { return std::ranges::count(entries, entry, &DirEntry::name) != 0; };
  if (has("hparams.yaml") && (name.starts_with("version_") || has("metrics.csv"))) return true;
  // A zip has its own state.
  return has(".hydra") &&
         std::ranges::none_of(entries, [](const DirEntry& entry) { return entry.name.ends_with(".zip"); });
}

bool has_a_digit(std::string_view name) { return stem_of(name).find_first_of("0123456789") != std::string_view::npos; }

bool is_file_of_parameters(const std::string& name) {
  const bool is_document = name.ends_with(".json") || name.ends_with(".yaml") || name.ends_with(".yml");
  return is_document && std::ranges::count(parameter_directories(), stem_of(name)) != 0;
}

bool is_log_of_a_run(const std::string& name) {
  return (is_table_file(name) && suggests_the_log_of_a_run(stem_of(name))) ||
         (name != ".datafs.json" && is_part_of_a_run(name));
}

// As a link to a folder above it does.
bool leads_back_up(const Files& files, const Path& top, const Path& below) {
  namespace fs = std::filesystem;
  const fs::path folder = files.split((top / below).string()).on_disk;
  std::error_code ignored;
  if (below.empty() || !fs::is_symlink(folder, ignored)) return false;
  const std::string target = (fs::canonical(folder, ignored) / "").string();
  fs::path above = folder;
  for (std::size_t height = 0; height < below.names().size(); ++height) {
    above = above.parent_path();
    if ((fs::canonical(above.empty() ? "." : above, ignored) / "").string().starts_with(target)) return true;
  }
  return false;
}

struct FoundRuns {
  using Content = ZipContents::Content;

  explicit FoundRuns(const Files& files) : zips(files) {}

  void look_in(Files& files, const Path& top, const Path& below) {
    if (leads_back_up(files, top, below)) return;
    const std::vector<DirEntry> entries = files.list(top / below);
    if (below.empty() && std::ranges::count(entries, ".datafs.json", &DirEntry::name) != 0) return;
    if (!below.empty() && is_of_one_job(below.filename(), entries)) return others.push_back(below.string());
    const std::size_t first_snapshot = snapshots.size(), first_other = others.size();
    bool is_a_run = false;
    for (const DirEntry& entry : entries) {
      const bool is_table = !entry.name.starts_with('.') && is_table_file(entry.name);
      if (entry.is_directory()) continue;
      if (is_zip_name(entry.name) && !entry.name.starts_with('.')) {
        snapshots.push_back((below / entry.name).string());
      } else if (is_table && has_a_digit(entry.name)) {
        others.push_back((below / entry.name).string());
      } else if (is_table && below.empty()) {
        loose.push_back(entry.name);
      } else {
        is_a_run = is_a_run || is_table || is_part_of_a_run(entry.name);
      }
    }
    const Path run = is_phase_of_a_run(below.filename()) ? below.parent_path() : below;
    if (is_a_run && !run.empty() && (others.empty() || others.back() != run.string())) others.push_back(run.string());
    const bool is_whole = !below.empty() && std::ranges::any_of(entries, is_part_of_a_run, &DirEntry::name);
    if (!is_whole) look_in_folders(files, top, below, entries);
    if (below.empty()) return;
    if (is_a_run) drop_arrays_of_run(top, first_snapshot, entries);
    const auto parameters = std::ranges::find_if(entries, is_file_of_parameters, &DirEntry::name);
    if (parameters == entries.end()) return;
    const Layout layout(below.names().size(), parameters->name);
    if (snapshots.size() == first_snapshot && others.size() == first_other) {
      only_parameters.emplace(others.emplace_back(below.string()), layout);
    } else if (std::ranges::count(std::span(others).subspan(first_other), below.string()) != 0) {
      layouts.insert(layout);
    }
  }

  // Predictions or weights that a run has saved are no runs. Several beside a table of their results are.
  void drop_arrays_of_run(const Path& top, std::size_t first, const std::vector<DirEntry>& entries) {
    const bool is_lone = snapshots.size() == first + 1 && !has_a_digit(Path(snapshots.back()).filename());
    const bool has_log = std::ranges::any_of(entries, is_log_of_a_run, &DirEntry::name);
    if (!is_lone && !has_log) return;
    const auto is_of_the_run = [&](const std::string& name) {
      return has_extension(name, ".npz") || (has_log && is_zip_name(name) && zips.of(top / name) != Content::run);
    };
    snapshots.erase(
        std::remove_if(snapshots.begin() + static_cast<std::ptrdiff_t>(first), snapshots.end(), is_of_the_run),
        snapshots.end());
  }

  // Nor is a zip that has no values, wherever it lies. It looks only where the folder's runs would else be hidden, or
  // where each has a folder with several zips.
  void drop_zips_of_plain_files(const Path& top) {
    std::set<std::string> folders, names;
    for (const std::string& zip : snapshots) {
      folders.insert(Path(zip).parent_path().string());
      names.insert(Path(zip).filename());
    }
    const bool are_alone = others.empty() && loose.empty();
    if (are_alone && (names.size() == snapshots.size() || folders.size() == snapshots.size())) return;
    std::erase_if(snapshots, [&](const std::string& name) {
      return has_extension(name, ".zip") && zips.of(top / name) == Content::files;
    });
  }

  // A folder that has only parameters is a run if it is laid out as others are, and lies within none.
  void drop_folders_unlike_runs() {
    const std::set<std::string> all(others.begin(), others.end());
    std::erase_if(others, [&](const std::string& run) {
      const auto found = only_parameters.find(run);
      if (found == only_parameters.end()) return false;
      Path above = Path(run).parent_path();
      while (!above.empty() && !all.contains(above.string())) above = above.parent_path();
      return !above.empty() || !layouts.contains(found->second);
    });
  }

  void look_in_folders(Files& files, const Path& top, const Path& below, const std::vector<DirEntry>& entries) {
    std::vector<std::pair<std::string, bool>> folders;
    std::set<std::string_view> passed_over;
    for (const DirEntry& entry : entries) {
      if (!entry.is_directory() || entry.name.starts_with('.')) continue;
      const FolderFormat* format = find_folder_format(files, top / below / entry.name);
      if (format != nullptr) passed_over.insert(format->beside_runs.begin(), format->beside_runs.end());
      if (format != nullptr && format->is_deleted && format->is_deleted(files, top / below / entry.name)) continue;
      folders.emplace_back(entry.name, format != nullptr);
    }
    for (const auto& [name, is_a_run] : folders) {
      if (passed_over.contains(name)) continue;
      if (is_in_job(files.split((top / below / name).string()))) {
        snapshots.push_back((below / name).string());
      } else if (is_a_run) {
        others.push_back((below / name).string());
      } else {
        look_in(files, top, below / name);
      }
    }
  }

  ZipContents zips;
  std::vector<std::string> snapshots, others, loose;
  // How deep a run's folder is, and what its file of parameters is called.
  using Layout = std::pair<std::size_t, std::string>;
  std::set<Layout> layouts;
  std::map<std::string, Layout> only_parameters;
};

}  // namespace

bool is_table_file(const std::string& name) {
  return std::ranges::any_of(std::array{".csv", ".tsv", ".jsonl", ".ndjson", ".xvg", ".h5", ".nc"},
                             [&](const char* extension) { return has_extension(name, extension); });
}

std::vector<std::string> find_runs(Files& files, const std::string& folder) {
  const SplitPath split = files.split(folder);
  if (!split.is_folder || !split.inner.empty() || is_in_job(split) || find_folder_format(files, folder) != nullptr)
    return {};
  FoundRuns found(files);
  found.look_in(files, folder, {});
  found.drop_zips_of_plain_files(folder);
  found.drop_folders_unlike_runs();
  // A few archives among many other runs are more likely their summary.
  if (!found.snapshots.empty() && 2 * found.snapshots.size() >= found.others.size()) return found.snapshots;
  return found.others.empty() ? found.loose : found.others;
}

}  // namespace datafs
