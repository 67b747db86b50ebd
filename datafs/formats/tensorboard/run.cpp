// The scalars of a run's event files as one table by step.
// `add_hparams` writes its results into a new folder, which therefore names no columns. Folders whose hparams differ
// are different runs, and keep their names.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/formats/parts.hpp"
#include "datafs/formats/tensorboard/writers.hpp"
#include "datafs/io/folder_format.hpp"

namespace datafs::detail {
namespace {

using EventFolders = std::vector<FolderOfEvents>;

// Such as 1700000050.25.
bool is_named_by_the_time(const FolderOfEvents& folder) {
  constexpr std::size_t digits_of_seconds = 10;
  const std::string name = folder.path.filename();
  return name.find('.') == digits_of_seconds && name.find_first_not_of("0123456789.") == std::string::npos;
}

// The hparams of the top folder, or else those that the others agree on.
Meta hparams_of_run(const EventFolders& folders) {
  Meta agreed;
  for (const FolderOfEvents& folder : folders) {
    if (folder.hparams.empty()) continue;
    if (folder.path.empty()) return folder.hparams;
    if (!agreed.empty() && agreed != folder.hparams) return {};
    agreed = folder.hparams;
  }
  return agreed;
}

// `add_hparams` writes its results into a new folder, whose name differs in each run. Those are results of the folder
// above, unless their hparams make them another run.
bool holds_only_results(const FolderOfEvents& folder, const EventFolders& all, const Meta& hparams) {
  if (folder.path.empty() || (!folder.hparams.empty() && folder.hparams != hparams)) return false;
  const bool is_the_only_one = all.size() == 2 && all.front().path.empty() && all.front().hparams.empty();
  return is_named_by_the_time(folder) || (is_the_only_one && !folder.hparams.empty());
}

std::vector<ScalarSeries> named_series(EventFolders& folders, const Meta& hparams) {
  std::vector<ScalarSeries> all;
  std::set<std::string> curves;
  std::map<std::string, ScalarPoints> results;
  for (FolderOfEvents& folder : folders) {
    const bool are_results = holds_only_results(folder, folders, hparams);
    const Path place = are_results ? folder.path.parent_path() : folder.path;
    for (ScalarSeries& one : folder.take_series()) {
      if (!place.empty()) one.name.insert(0, place.string() + '/');
      if (are_results) {
        ScalarPoints& points = results[one.name];
        if (!one.points.empty()) Abandoned().drop_from(one.points.front().step, points);
        points.insert(points.end(), one.points.begin(), one.points.end());
      } else {
        curves.insert(one.name);
        all.push_back(std::move(one));
      }
    }
  }
  for (auto& [name, points] : results)
    all.push_back({curves.contains(name) ? "hparam/" + name : name, std::move(points)});
  return all;
}

void warn_of_other_tags(const EventFolders& folders, const InputFile& file) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> others;
  for (const FolderOfEvents& folder : folders) {
    for (const std::string& tag : folder.other_tags)
      others.push_back(folder.path.empty() ? tag : folder.path.string() + '/' + tag);
  }
  if (others.empty()) return;
  const std::size_t named = std::min(others.size(), most_named);
  file.warn(fmt::format("{}: only scalars are read, so these are left out: '{}'{}", file.name(),
                        abridged(fmt::to_string(fmt::join(std::span(others).first(named), "', '")), 200),
                        named < others.size() ? fmt::format(" and {} more", others.size() - named) : ""));
}

Pinned read_event_files(const std::vector<FileInFolder>& files) {
  EventFolders folders;
  std::uint64_t bytes = 0;
  for (const auto& [folder, file] : files) {
    if (folders.empty() || folder != folders.back().path) folders.emplace_back(folder);
    folders.back().read(file);
    bytes += file.size();
  }
  warn_of_other_tags(folders, files.front().file);
  const Meta hparams = hparams_of_run(folders);
  Pinned table = table_by_step(named_series(folders, hparams), bytes);
  if (!hparams.empty()) {
    Meta meta = table.meta();
    meta.set(parameters_key, Meta::Object{{"hparams", hparams}});
    table.set_meta(std::move(meta));
  }
  return table;
}

}  // namespace

std::vector<Format> event_formats() {
  return {{.extension = ".tfevents",
           .read =
               [](const InputFile& file) {
                 return read_event_files({{{}, file}});
               },
           .recognises =
               [](std::string_view start) {
                 return starts_as_events(start) && start.find("brain.Event:") != std::string_view::npos;
               },
           .belongs_together =
               [](std::string_view name) {
                 return name.find("tfevents") != std::string_view::npos && !name.starts_with('.') &&
                        !name.ends_with(".profile-empty");
               },
           .read_together = read_event_files}};
}

}  // namespace datafs::detail
