// `Resolver`: listings and globs.
#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/by_content.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/store/detail/glob.hpp"

namespace datafs::detail {
namespace {

// Whether the wildcards found a file or folder on disk, which then lacked the rest. So does a job that died early.
bool is_a_run_that_lacks_it(const Path& pattern, const Path& path, const SplitPath& split) {
  const std::vector<std::string> names = pattern.names();
  const Format* format = find_format(split.on_disk.string());
  if (std::ranges::count(names, "**") != 0 || (!split.is_folder && (format == nullptr || !format->read))) return false;
  return std::ranges::none_of(std::span(names).first(path.names().size()).last(split.inner.size()), has_wildcard);
}

}  // namespace

std::vector<DirEntry> Resolver::list(const Path& path, const std::string& pattern) {
  const fs::path where = path.empty() ? "." : path.string();
  std::vector<DirEntry> entries;
  const SplitPath split = this->split(where);
  // Of a job's folder, only a pattern with an extension means the files themselves.
  if (split.is_folder && split.inner.empty() && (pattern.find('.') != std::string::npos || !is_in_job(split))) {
    doing("list", where.string(), [&] { check_fence(split); });
    entries = doing("list", where.string(), [&] { return list_disk_folder(start_folder_ / where, import_); });
    for (DirEntry& entry : entries) entry.path = path / entry.name;
  } else if (Pinned node = open(where); node.is_directory()) {
    node.expand(1);
    for (const Pinned& child : node.children) {
      const bool as_file = pattern.find('.') != std::string::npos && !matches(pattern, child.name);
      const std::string name = as_file ? file_name_of(child) : child.name;
      entries.push_back({path / name, name, child.kind});
    }
  }
  return entries;
}

// A wildcard does not lead into a file that is read only by name, unless the pattern has its extension.
bool Resolver::is_closed_to(const Path& pattern, const Path& path) {
  Path above = path.string().starts_with('/') ? "/" : "";
  for (const std::string& name : path.names()) {
    above = above / name;
    if (!may_stay_plain(name)) continue;
    const std::string& extension = find_format(name)->extension;
    const auto names_it = [&](const std::string& part) { return has_extension(part, extension); };
    if (std::ranges::any_of(pattern.names(), names_it)) continue;
    if (const SplitPath split = this->split(above.string()); !split.inner.empty() || !split.is_folder) {
      if (split.inner.empty() || resolve(above.string()).kind == Kind::file) return true;
    }
  }
  return false;
}

// A closed run shows its nodes in its list of members, which all cores read.
std::vector<char> Resolver::surely_have(const std::vector<DirEntry>& entries, const Path& below) const {
  constexpr std::size_t batch = 64;
  std::vector<char> is_sure(entries.size());
  if (start_tree_ || below.string().starts_with('.')) return is_sure;
  parallel_for((entries.size() + batch - 1) / batch, [&](std::size_t task) {
    for (std::size_t i = task * batch; i < std::min(entries.size(), (task + 1) * batch); ++i) {
      if (entries[i].kind != Kind::file || !is_zip_name(entries[i].name)) continue;
      const fs::path file = (Path(start_folder_.native()) / entries[i].path).string();
      is_sure[i] = !held_open_.contains(file) && closed_run_lists(file, below.string()) ? 1 : 0;
    }
  });
  return is_sure;
}

std::vector<Path> Resolver::glob(const Path& pattern) {
  std::vector<std::string> lacking;
  const auto exists = [&](const Path& path) {
    SplitPath split;
    try {
      split = this->split(path.string());
      if (split.inner.empty()) return true;
      if (cache_ && held_open_.contains(split.on_disk)) refresh(path.string(), {});  // it may have got the node since
      if (!split.is_folder && !start_tree_ && find_format(split.on_disk.string()) == nullptr) return false;
      if (is_closed_to(pattern, path.parent_path())) return false;
      if (find(path.string(), OpenAs::named)) return true;
    } catch (const Error& error) {
      if (!says_it_is_absent(error)) throw;
    }
    if (is_a_run_that_lacks_it(pattern, path, split)) lacking.push_back(path.string());
    return false;
  };
  const auto candidates = [&](const Path& path, const std::string& name) {
    return is_closed_to(pattern, path) ? std::vector<DirEntry>() : list(path, name);
  };
  const auto sure = [&](const std::vector<DirEntry>& entries, const Path& below) {
    return surely_have(entries, below);
  };
  std::vector<Path> found = detail::glob({candidates, exists, sure}, pattern);
  if (!found.empty() && !lacking.empty()) {
    import_.warn(fmt::format("there is no '{}', so that run is left out{}", lacking.front(),
                             lacking.size() > 1 ? fmt::format(", and so are {} more", lacking.size() - 1) : ""));
  }
  return found;
}

}  // namespace datafs::detail
