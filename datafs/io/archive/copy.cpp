#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "datafs/base/text.hpp"
#include "datafs/io/archive.hpp"
#include "datafs/io/archive/losses.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/disk/cancellable.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/journal/checkpoint.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/log/detail/parameter_columns.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/merge.hpp"

namespace datafs {

using namespace detail;

namespace {

struct CopyRequest : CopyFilesOptions {
  std::vector<Pinned> sources;
  std::string destination;
  Outcome outcome;
  /// Unlike the results of a query.
  bool is_of_files = false;
  /// Of a whole run that has checkpoints, in place of the one source.
  std::optional<Instants<Pinned>> run;
};

[[noreturn]] void fail_exists(const std::string& path) {
  fail(std::errc::file_exists, "'{}' exists; CopyFilesOptions::overwrite replaces it", path);
}

// The end of `T2.5`, `lr0.1_a` or `run.v2` is no extension.
bool has_unknown_extension(const fs::path& path) {
  const std::string extension = path.extension();
  if (extension.size() < 2 || find_format(path.filename().string()) != nullptr) return false;
  const std::string_view word = std::string_view(extension).substr(1);
  const bool is_version = word.size() > 1 && word[0] == 'v' && word.find_first_not_of("0123456789", 1) == word.npos;
  const auto is_letter_or_digit = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !is_version && std::isalpha(static_cast<unsigned char>(word[0])) != 0 &&
         std::ranges::all_of(word, is_letter_or_digit);
}

Pinned gathered(std::vector<Pinned> sources) {
  Pinned dir;
  dir.children = std::move(sources);
  std::set<std::string_view> names;
  for (const Pinned& source : dir.children) {
    if (!names.insert(source.name).second)
      fail(std::errc::file_exists, "the name '{}' occurs twice among the sources; datafs::merge_files stacks them",
           source.name);
  }
  static_cast<void>(Store(dir));  // which refuses names that clash as files
  return dir;
}

void copy_into_archive(CopyRequest& request, const ArchivePath& target) {
  const ChangeOptions options{request.load, true, request.save.compress ? std::optional(true) : std::nullopt};
  change_archive(target.archive, options, [&](const Dir& top) {
    Path path = node_path(top, target.inner);
    const bool into =
        request.destination.ends_with('/') || request.sources.size() > 1 || top.is_directory(target.inner);
    Pinned content = into ? gathered(std::move(request.sources)) : std::move(request.sources.front());
    if (!into && content.kind != Kind::file && !stem_of(path.filename()).empty())
      path = path.parent_path() / stem_of(path.filename());
    try {
      top.put(path, std::move(content), request.overwrite ? CopyOptions::overwrite_existing : CopyOptions::none);
    } catch (const Error& error) {
      if (error.code() != std::errc::file_exists) throw;
      fail(std::errc::file_exists, "{}; CopyFilesOptions::overwrite replaces it", error.reason());
    }
  });
}

// Moves what was written into a staging folder to its place in a folder that has other things in it.
class FolderMerge {
 public:
  FolderMerge(const fs::path& staging, bool force) : unused_name_(staging.filename()), force_(force) {}

  void plan(const Pinned& dir, const fs::path& staged, const fs::path& target) {
    for (const Pinned& child : dir.children) {
      const std::string name = layout_name(child.name, child.kind);
      std::error_code ignored;
      const fs::file_status there = fs::symlink_status(target / name, ignored);
      if (fs::exists(there) && fs::is_directory(there) != child.is_directory()) {
        fail(std::errc::file_exists, "'{}' exists, and is {}a folder", (target / name).string(),
             child.is_directory() ? "not " : "");
      }
      if (fs::is_directory(there)) {
        plan(child, staged / name, target / name);
        continue;
      }
      if (fs::exists(there) && !force_) fail_exists(target / name);
      doing("replace", (target / name).string(), [&] { check_writable(target / name); });
      moves_.emplace_back(staged / name, target / name);
    }
    plan_sidecar(dir, staged / unused_name_, target / sidecar_name);
  }

  void apply() const {
    for (const auto& [from, to] : moves_) disk().rename(from, to);
  }

 private:
  // A folder gets a sidecar only if it has one already, or something would be lost without.
  void plan_sidecar(const Pinned& dir, const fs::path& staged, const fs::path& target) {
    Sidecar merged;
    if (std::error_code ignored; fs::exists(target, ignored)) {
      merged = parse_sidecar(disk_file(target, Import({}))->open().all().view());
    } else if (dir.meta().empty() && std::ranges::none_of(dir.children, needs_sidecar)) {
      return;
    }
    Sidecar added = sidecar_of(dir);
    if (added.meta) merged.meta = added.meta;
    for (SidecarEntry& entry : added.entries) {
      const auto known = std::ranges::find(merged.entries, entry.name, &SidecarEntry::name);
      (known != merged.entries.end() ? *known : merged.entries.emplace_back()) = std::move(entry);
    }
    disk().write(disk().create(staged), 0, write_sidecar(merged));
    moves_.emplace_back(staged, target);
  }

  static bool needs_sidecar(const Pinned& child) {
    if (child.is_directory()) return false;
    return !child.meta().empty() || !gaps_of(child).empty() ||
           (child.kind == Kind::file && find_format(child.name) != nullptr);
  }

  fs::path unused_name_;  // for a merged sidecar, since in a mount the staged one cannot be renamed
  bool force_;
  std::vector<std::pair<fs::path, fs::path>> moves_;
};

void copy_into_folder(Pinned dir, const fs::path& folder, bool force) {
  dir.expand();
  std::string staging = (writable_path(folder) / ".datafs-XXXXXX").string();
  if (mkdtemp(staging.data()) == nullptr) fail_errno();
  const auto clean_up = [](const std::string* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  };
  const std::unique_ptr<const std::string, decltype(clean_up)> cleaner(&staging);
  write_folder(dir, staging);
  FolderMerge merge(staging, force);
  merge.plan(dir, staging, folder);
  merge.apply();
}

void copy_to_disk(CopyRequest& request) {
  const fs::path target = request.destination;
  std::error_code ignored;
  if (fs::is_directory(target, ignored))
    return copy_into_folder(gathered(std::move(request.sources)), target, request.overwrite);
  if (const SplitPath split = split_path(target);
      !split.is_folder && (!split.inner.empty() || request.destination.ends_with('/'))) {
    fail(std::errc::not_a_directory, "'{}' is neither a folder nor a zip, so nothing can be put in it",
         split.on_disk.string());
  }
  const bool into = request.destination.ends_with('/') || request.sources.size() > 1;
  Pinned content = into ? gathered(std::move(request.sources)) : std::move(request.sources.front());
  const Format* named = find_format(target.filename().string());
  const bool as_it_is = content.kind == Kind::file && (named == nullptr || named == find_format(content.name));
  if (!as_it_is && has_unknown_extension(target)) refuse_extension(target.extension());
  const Format* format = as_it_is ? nullptr : format_to_write(target);
  if (request.is_of_files && format != nullptr && format->text && format->text != TextStyle::json)
    warn_of_what_text_loses(content, request.load);
  const NewFolders folders(target);
  const WriteLock lock(target);
  if (fs::exists(lock.target(), ignored) && !request.overwrite) fail_exists(target);
  if (format != nullptr && format->extension == ".pvd" && !request.overwrite) {
    if (const auto file = row_file_beside(lock.target())) fail_exists(*file);
  }
  if (as_it_is) {
    check_writable(lock.target());
    Replacement file(lock.target());
    layout_content(content)->write_to(file.sink());
    return file.publish();
  }
  if (request.run) {
    check_writable(lock.target());
    Replacement file(lock.target());
    write_closed_run(file, std::move(*request.run), request.outcome, request.save.compress);
    return publish_run(file);
  }
  save_locked(std::move(content), format, lock, request.save, request.outcome);
}

// Whether the destination holds one table, or one array, and so no plain file.
bool is_one_table(const std::string& destination) {
  const Format* format = find_format(destination);
  return format != nullptr &&
         (format->extension == ".npy" || format->extension == ".csv" || format->extension == ".tsv");
}

// Whether it goes to a file of a format such as HDF5, which a copy would leave plain, and is not of that format itself.
bool converts(const std::string& path, const std::string& destination) {
  const Format* format = find_format(destination);
  return format != nullptr && format->write && format->read && format->only_by_name && format != find_format(path);
}

bool says_it_is_a_table(const TextOptions& text) {
  return text.separator || text.header || text.all_text || text.skip != 0;
}

bool keeps_extension(const std::string& path, std::size_t sources, const std::string& destination) {
  if (const Format* wanted = find_format(destination))
    return wanted == find_format(path) || (sources > 1 && is_zip_name(destination));
  if (sources > 1 || destination.ends_with('/')) return true;
  const fs::path target = destination;
  // As `x.h5.old` does, and unlike `x.xdmf`, it promises no other format.
  const bool is_renamed = target.has_extension() && !find_archive(destination) &&
                          (!has_unknown_extension(target) || find_format(target.stem().string()) == find_format(path));
  if (is_renamed && !path.ends_with(".txt") && !path.ends_with(".dat")) return true;
  try {
    return Files({.warn = [](const std::string&) {}}).open(destination).is_directory();
  } catch (const Error&) {
    return false;  // it is the copy's new name
  }
}

std::vector<Pinned> open_all(const std::vector<std::string>& paths, const CopyFilesOptions& options,
                             const std::function<OpenAs(const std::string&)>& how) {
  Files files(options.load);
  std::vector<Pinned> nodes;
  nodes.reserve(paths.size());
  for (const std::string& path : paths) {
    if (options.progress) options.progress(nodes.size(), paths.size());
    nodes.push_back(files.open(path, how(path)));
  }
  return nodes;
}

// A file with an extension may lie beside the ranks' own. Anything else would hide a part of the run.
void refuse_joined_view(const std::string& destination) {
  const SplitPath split = split_path(destination);
  if (!is_in_job(split) || (!split.inner.empty() && find_format(split.inner.front()) != nullptr)) return;
  fail(std::errc::read_only_file_system,
       "'{}' is a job, which is joined from its ranks' files and cannot be changed; copy it to a .zip first",
       split.on_disk.string());
}

void copy(CopyRequest request) {
  const std::string& destination = request.destination;
  doing("copy to", destination, [&] {
    if (request.sources.empty()) fail(std::errc::invalid_argument, "there is nothing to copy");
    refuse_joined_view(destination);
    const Cancellable cancellable;
    const auto archive = find_archive(destination);
    if (archive && (!archive->inner.empty() || destination.ends_with('/'))) return copy_into_archive(request, *archive);
    copy_to_disk(request);
  });
}

// Fields of one table each bring its counters.
Pinned fields_together(const std::vector<std::string>& paths, const LoadOptions& options) {
  Files files(options);
  Pinned all = open_fields(files, paths.front());
  for (const std::string& path : std::span(paths).subspan(1)) {
    for (Pinned& child : open_fields(files, path).children) {
      const Pinned* known = all.find(child.name);
      if (known == nullptr) {
        all.children.push_back(std::move(child));
      } else if (known->is_directory() || child.is_directory() || known->elements() != child.elements()) {
        throw Error(make_error_code(std::errc::file_exists), "copy", path,
                    fmt::format("another source has a different '{}'", child.name));
      }
    }
  }
  all.set_meta({});  // the first source's grid, which its fields have
  return all;
}

// A copy of a run that has not finished, or of a part of it, must not pass for a finished run.
Outcome outcome_of(const std::vector<std::string>& paths) {
  if (paths.size() != 1) return {};
  const SplitPath split = split_path(paths.front());
  if (is_in_job(split)) return job_outcome(split.on_disk);
  return !split.is_folder && is_run_file(split.on_disk) ? stored_outcome(split.on_disk) : Outcome();
}

// The run is read again, so that its values, its checkpoints and its state are of one instant.
void keep_checkpoints(CopyRequest& request, const std::string& path) {
  const SplitPath split = split_path(path);
  if (split.is_folder || !split.inner.empty() || !is_run_file(split.on_disk)) return;
  Import import({.map = false, .warn = [](const std::string&) {}});
  import.reads_rows = true;
  Run run(disk_file(split.on_disk, import), import);
  if (!run.has_journal() && !run.is_of_version3() && !closed_run_lists(split.on_disk, std::string(checkpoints_name)))
    return;
  Instants<Pinned> instants = run.instants();
  if (instants.checkpoints.empty()) return;
  request.run = std::move(instants);
  request.outcome = run.outcome();
}

}  // namespace

void copy_nodes(std::vector<Pinned> nodes, const std::string& destination, const CopyFilesOptions& options) {
  copy({options, std::move(nodes), destination});
}

void copy_files(const std::vector<std::string>& paths, const std::string& destination,
                const CopyFilesOptions& options) {
  if (holds_fields(destination) && !paths.empty() && !holds_fields(paths.front()) && !find_archive(destination))
    return copy({options, {fields_together(paths, options.load)}, destination});
  const auto how = [&](const std::string& path) {
    if (is_one_table(destination) || (paths.size() == 1 && converts(path, destination))) return OpenAs::table;
    const bool may_stay = may_stay_plain(path) && !says_it_is_a_table(options.load.text);
    if (may_stay && options.save.compress && find_format(path)->write && find_format(path) == find_format(destination))
      return OpenAs::named;
    return may_stay && keeps_extension(path, paths.size(), destination) ? OpenAs::copy : OpenAs::named;
  };
  // A run may finish while it is being opened, and what was read of it before that is not all.
  const Outcome outcome = doing("open", paths.empty() ? "" : paths.front(), [&] { return outcome_of(paths); });
  std::vector<Pinned> nodes = open_all(paths, options, how);
  const std::optional<ArchivePath> archive = find_archive(destination);
  const bool becomes_a_run = archive && archive->inner.empty() && !destination.ends_with('/');
  if (!becomes_a_run || outcome == Outcome()) keep_states_as_metadata(nodes, paths, options.load);
  CopyRequest request{options, std::move(nodes), destination, outcome, true};
  if (becomes_a_run && paths.size() == 1 && !options.save.keep)
    doing("open", paths.front(), [&] { keep_checkpoints(request, paths.front()); });
  copy(std::move(request));
}

void merge_files(const std::vector<std::string>& paths, const std::string& destination,
                 const CopyFilesOptions& options) {
  if (paths.empty())
    throw Error(make_error_code(std::errc::invalid_argument), "copy to", destination, "there is nothing to copy");
  if (holds_fields(destination))
    throw Error(Errc::unsupported, "merge into", destination, "it holds one run's fields; use datafs::copy_files");
  Files files(options.load);
  refuse_ranks_as_runs(files, paths);
  Files again = files.for_another_thread([](const std::string&) {});
  std::vector<RunState> states;
  states.reserve(paths.size());
  for (const std::string& path : paths) states.push_back(state_of_run(again, path).value_or(RunState::finished));
  const bool has_unfinished = std::ranges::count(states, RunState::finished) != std::ssize(states);
  std::size_t opened = 0;
  const auto open = [&](std::size_t i) {
    if (options.progress) options.progress(i, paths.size());
    const bool has_warned = i < opened;
    opened = std::max(opened, i + 1);
    Pinned run = (has_warned ? again : files).open(paths[i], OpenAs::table);
    if (has_unfinished && run.is_directory()) add_state_to_tables(run, states[i]);
    return run;
  };
  const auto open_table = [&](std::size_t i) { return table(open(i)); };
  const auto open_run = [&](std::size_t i) { return with_changed_parameters_as_columns(open(i)); };
  const Format* format = find_format(destination);
  Pinned merged = format != nullptr && format->text ? stack_in_turn(open_table, paths, source_column).to_directory()
                                                    : merge_in_turn(open_run, paths, source_column);
  merged.name = "merged";
  copy({options, {std::move(merged)}, destination, {}, true});
}

}  // namespace datafs
