// `Resolver`: from a path to its node.
#include <sys/stat.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/archive/by_content.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/archive/shared_run.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/json/sidecar.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/ranks/reading.hpp"
#include "datafs/io/text/read.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/searching.hpp"

namespace datafs {

using namespace detail;

namespace {

// In place of a file's name, for a path in the tree that is given to `start_in`.
constexpr std::string_view in_memory = "(memory)";

// A name is a child's own, or a child's with the extension of a file that it was or could be.
const Pinned* find_child(const Pinned& dir, const std::string& name) {
  if (const Pinned* child = dir.find(name)) return child;
  if (const Pinned* child = dir.find(legal_name(name))) return child;
  return dir.find(stem_of(name));
}

// Whether most columns of its first lines are numbers.
bool is_table_of_numbers(const Bytes& text, LoadOptions options) try {
  constexpr std::size_t sample = 1 << 20;
  const std::size_t end = text.size() <= sample ? text.size() : text.view().find('\n', sample);
  options.warn = [](const std::string&) {};
  const Table table = parse_text(text.slice(0, std::min(end, text.size())), "", Import(options), {});
  std::size_t numbers = 0;
  for (std::size_t c = 0; c < table.columns(); ++c) numbers += table.column(c).dtype() != DType::string ? 1 : 0;
  return table.rows() != 0 && 2 * numbers > table.columns();
} catch (const Error&) {
  return false;
}

// The names of a path within a file. Nothing if it may lead out again.
std::optional<std::vector<std::string>> inner_names(std::string_view path) {
  constexpr std::size_t usual_depth = 4;
  std::vector<std::string> names;
  names.reserve(usual_depth);
  for (std::string_view name = take_name(path); !name.empty(); name = take_name(path)) {
    if (name == "..") return std::nullopt;
    if (name != ".") names.emplace_back(name);
  }
  return names;
}

// Most paths end at a file, or go into a zip. One look at the disk then settles it.
std::optional<SplitPath> split_at_likely_file(const std::string& path) {
  constexpr std::string_view zip = ".zip/";
  const std::size_t found = path.find(zip);
  const std::size_t end = found == std::string::npos ? path.size() : found + zip.size() - 1;
  const std::string file = path.substr(0, end);
  std::optional<std::vector<std::string>> inner = inner_names(std::string_view(path).substr(end));
  struct stat status {};
  if (!inner || file.find("//") != std::string::npos || stat(file.c_str(), &status) != 0 || S_ISDIR(status.st_mode))
    return std::nullopt;
  return SplitPath{file, false, std::move(*inner)};
}

std::string own_name(const SplitPath& path) {
  if (!path.is_folder) return Path(path.on_disk.native()).filename();
  const fs::path whole = fs::absolute(path.on_disk).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

std::string path_to(const SplitPath& split, std::size_t depth) {
  std::string path = split.on_disk;
  for (const std::string& name : std::span(split.inner).first(depth)) path += '/' + name;
  return path;
}

// A value's missing rows and metadata are in the sidecar beside it.
bool is_listed_value(const SplitPath& split) {
  std::error_code ignored;
  return !split.is_folder && split.on_disk.native().ends_with(npy_suffix) &&
         fs::exists(split.on_disk.parent_path() / sidecar_name, ignored);
}

SplitPath from_its_folder(SplitPath split) {
  split.inner.insert(split.inner.begin(), split.on_disk.filename());
  return {split.on_disk.has_parent_path() ? split.on_disk.parent_path() : ".", true, std::move(split.inner)};
}

Pinned checked_node(const fs::path& path, const LoadOptions& options) {
  Pinned node = Resolver(options).open(path, OpenAs::data);
  doing("open", path.string(), [&] {
    if (node.is_directory()) {
      open_directory(node);
    } else {
      node.outline();
    }
  });
  return node;
}

}  // namespace

bool detail::says_it_is_absent(const Error& error) {
  return error.code() == std::errc::no_such_file_or_directory || error.code() == std::errc::not_a_directory;
}

Resolver::Resolver(Import import) : import_(std::move(import)) { import_.metas = std::make_shared<MetaCache>(); }

void Resolver::fence_in(const fs::path& folder) {
  import_.fence = std::make_shared<const fs::path>(fs::canonical(folder));
  trail_.clear();
}

void Resolver::check_fence(const SplitPath& split) const {
  std::error_code ignored;
  if (import_.fence &&
      (import_.is_fenced_off(split.on_disk) || (!split.is_folder && !fs::is_regular_file(split.on_disk, ignored))))
    fail(std::errc::no_such_file_or_directory, "there is no such file or folder");
}

void Resolver::start_in(fs::path folder, std::optional<Pinned> tree) {
  start_folder_ = std::move(folder);
  start_tree_ = std::move(tree);
  trail_.clear();
}

Resolver Resolver::for_another_thread(std::function<void(const std::string&)> warn) const {
  LoadOptions options = *import_.options;
  options.warn = std::move(warn);
  Resolver other = *this;
  other.import_.options = std::make_shared<const LoadOptions>(std::move(options));
  other.import_.metas = std::make_shared<MetaCache>();
  other.trail_.clear();
  if (cache_) other.read_for_cache();
  return other;
}

SplitPath Resolver::split(const fs::path& path) const {
  if (path.is_absolute() || (!start_tree_ && start_folder_.empty())) return split_path(path);
  if (!start_tree_) return split_path(start_folder_ / path);
  std::vector<std::string> names = Path(path.lexically_normal().string()).names();
  std::erase(names, ".");
  return {in_memory, false, std::move(names)};
}

SplitPath Resolver::split_on_trail(const fs::path& path) const {
  if (trail_.empty() || !trail_file_ || start_tree_) return split(path);
  const std::string joined = start_folder_.empty() ? "" : (Path(start_folder_.native()) / path.native()).string();
  const std::string_view whole = joined.empty() ? path.native() : joined;
  const std::string& file = trail_file_->native();
  if (!whole.starts_with(file) || !whole.substr(file.size()).starts_with('/')) return split(path);
  std::optional<std::vector<std::string>> inner = inner_names(whole.substr(file.size()));
  return inner ? SplitPath{*trail_file_, false, std::move(*inner)} : split(path);
}

Pinned Resolver::open_outermost(const SplitPath& path, bool tables) const {
  if (start_tree_ && path.on_disk == in_memory) return *start_tree_;
  if (open_files_.contains(path.on_disk)) return open_files_.at(path.on_disk);
  const auto followed = followed_.find(path.on_disk);
  Import import = import_;
  import.following = followed != followed_.end() && followed->second.stamp.is_recent;
  const std::string name = own_name(path);
  Pinned node;
  std::string_view stem = name;
  if (is_in_job(path)) {
    node = open_job(*disk_folder(path.on_disk, import), import);
  } else if (path.is_folder) {
    node = import_folder(disk_folder(path.on_disk, import), import);
  } else if (followed != followed_.end() && followed->second.run) {
    node = followed->second.run->tree();
    stem = stem_of(name);
  } else {
    const FilePtr file = disk_file(path.on_disk, import);
    const Format* format = find_format(name);
    if (format == nullptr && is_aside_name(name)) format = find_format(".zip");
    if (format == nullptr && (tables || !path.inner.empty())) format = &format_by_content(*file);
    const bool is_data = format != nullptr && format->read != nullptr;
    node = is_data ? read_as(*format, {file, import}) : import_plain_file(file);
    if (is_data) stem = stem_of(name);
  }
  node.name = legal_name(stem);
  return node;
}

SplitPath split_path(const fs::path& path) {
  if (std::optional<SplitPath> likely = split_at_likely_file(path.native())) return std::move(*likely);
  SplitPath split{path.is_absolute() ? "/" : "", true, {}};
  for (const std::string& name : Path(path.string()).names()) {
    if (!split.inner.empty() || !split.is_folder) {
      if (name == ".." && split.inner.empty()) {
        split = {split.on_disk.parent_path(), true, {}};
      } else if (name == "..") {
        split.inner.pop_back();
      } else if (name != ".") {
        split.inner.push_back(name);
      }
      continue;
    }
    std::error_code error;
    const fs::file_status status = fs::status(split.on_disk / name, error);
    if (error && error != std::errc::no_such_file_or_directory)
      fail(static_cast<std::errc>(error.value()), "{}", error.message());
    if (error) {
      split.inner.push_back(name);
    } else {
      split = {split.on_disk / name, fs::is_directory(status), {}};
    }
  }
  if (split.on_disk.empty()) split.on_disk = ".";
  return split;
}

Pinned Resolver::entered(Pinned node, const std::string& label) const {
  const Format* format = node.kind == Kind::file ? find_format(node.name) : nullptr;
  if (format == nullptr || format->read == nullptr) return node;
  Pinned data = read_as(*format, {memory_file(label, node.elements().bytes()), import_});
  data.name = legal_name(stem_of(node.name));
  return data;
}

// Makes the trail go on from its step `depth` as the path does. Returns whether it can.
bool Resolver::step_down(const SplitPath& split, std::size_t depth, IfAbsent if_absent) {
  const std::string& name = split.inner[depth];
  if (trail_.size() > depth + 1 && trail_[depth + 1].name == name) return true;
  Step& step = trail_[depth];
  if (step.node.kind == Kind::file && !step.entered) step.entered = entered(step.node, path_to(split, depth));
  Pinned& dir = step.entered ? *step.entered : step.node;
  std::optional<Pinned> child = search_or_list(dir, name);
  if (const Pinned* listed = child ? nullptr : find_child(dir, name)) child = *listed;
  if (child) {
    Step below{name, std::move(*child)};
    declare_counters(below.node, dir.meta());
    trail_.resize(depth + 1);
    trail_.push_back(std::move(below));
    return true;
  }
  if (if_absent == IfAbsent::give_nothing) return false;
  if (!dir.is_directory())
    fail(std::errc::not_a_directory, "'{}' is a {}, not a directory", path_to(split, depth), to_string(dir.kind));
  if (depth == 0 && split.is_folder && !is_in_job(split))
    fail(std::errc::no_such_file_or_directory, "there is no such file or folder");
  fail(std::errc::no_such_file_or_directory, "'{}' has no '{}'", path_to(split, depth), name);
}

std::optional<Pinned> Resolver::resolve(const SplitPath& split, bool tables, IfAbsent if_absent) {
  const bool is_open = !trail_.empty() && trail_.front().name == split.on_disk.native();
  if (!is_open || split.is_folder) check_fence(split);
  if (is_listed_value(split)) return resolve(from_its_folder(split), tables, if_absent);
  if (split.inner.empty() && (split.is_folder ? !is_in_job(split) : find_format(split.on_disk.native()) == nullptr))
    return open_outermost(split, tables);
  if (!is_open) {
    trail_.clear();
    trail_.push_back({split.on_disk, open_outermost(split, tables)});
    trail_file_ = split.is_folder ? std::nullopt : std::optional(split.on_disk);
  }
  for (std::size_t depth = 0; depth < split.inner.size(); ++depth) {
    if (!step_down(split, depth, if_absent)) return std::nullopt;
  }
  Pinned& node = trail_[split.inner.size()].node;
  if (is_searchable(node)) node.expand(1);  // once for all who ask
  return node;
}

Pinned Resolver::resolve(const fs::path& path) { return resolve(split(path), false, IfAbsent::fail).value(); }

std::optional<Pinned> Resolver::open(const fs::path& path, OpenAs how, IfAbsent if_absent) {
  return doing("open", path.native(), [&]() -> std::optional<Pinned> {
    if (path.empty()) fail(std::errc::no_such_file_or_directory, "the path is empty");
    const SplitPath split = split_on_trail(path);
    std::optional<Pinned> found = resolve(split, how == OpenAs::data || how == OpenAs::table, if_absent);
    if (!found) return found;
    Pinned node = entered(std::move(*found), path.native());
    if (how != OpenAs::table) return node;
    std::optional<Pinned> data;
    if (node.kind == Kind::file) {
      data = read_any({memory_file(path, node.elements().bytes()), import_});
    } else if (split.is_folder && split.inner.empty() && !is_in_job(split)) {
      data = read_together(*disk_folder(split.on_disk, import_), import_);
    } else if (node.is_directory()) {
      data = read_together(node, path.native(), import_);
    }
    if (!data) return node;
    data->name = node.name;
    return data;
  });
}

Pinned Resolver::open(const fs::path& path, OpenAs how) { return open(path, how, IfAbsent::fail).value(); }
std::optional<Pinned> Resolver::find(const fs::path& path, OpenAs how) {
  return open(path, how, IfAbsent::give_nothing);
}

void Resolver::keep_open(const fs::path& path, Pinned table, const Resolver& opener) {
  open_tables_.emplace(path, std::move(table));
  if (opener.trail_file_ && !opener.trail_.empty())
    open_files_.emplace(*opener.trail_file_, opener.trail_.front().node);
}

const Pinned* Resolver::kept_open(const fs::path& path) const {
  const auto found = open_tables_.find(path);
  return found != open_tables_.end() ? &found->second : nullptr;
}

// The wish holds only for a file of its own on disk. What the trail keeps was read for another wish.
Pinned Resolver::open_table(const fs::path& path, ColumnFilter wanted) {
  if (!wanted || is_zip_name(path.native()) || path.native().find(".zip/") != std::string::npos)
    return open(path, OpenAs::table);
  const SplitPath split = doing("open", path.string(), [&] { return this->split(path); });
  if (split.is_folder || !split.inner.empty()) return open(path, OpenAs::table);
  Resolver own(import_);
  own.start_in(start_folder_, start_tree_);
  if (const auto followed = followed_.find(split.on_disk); followed != followed_.end()) own.followed_.insert(*followed);
  own.import_.wanted = std::move(wanted);
  return own.open(path, OpenAs::table);
}

Pinned Resolver::open_keeping_prose(const fs::path& path) {
  Pinned data = open(path);
  if (!may_stay_plain(path.string())) return data;
  return doing("open", path.string(), [&] {
    std::error_code ignored;
    const SplitPath split = this->split(path);
    const bool is_on_disk = split.inner.empty() && fs::is_regular_file(split.on_disk, ignored);
    Pinned file = is_on_disk ? import_plain_file(disk_file(start_folder_ / path, import_)) : resolve(path);
    const std::string& extension = find_format(path.string())->extension;
    const bool is_text = extension == ".txt" || extension == ".dat";
    if (file.kind != Kind::file || (is_text && is_table_of_numbers(file.elements().bytes(), *import_.options)))
      return data;
    file.name = legal_name(path.filename().string());
    return file;
  });
}

FilePtr Resolver::open_file(const fs::path& path) {
  const SplitPath split = this->split(path);
  check_fence(split);
  if (split.inner.empty() && !split.is_folder) return disk_file(start_folder_ / path, import_);
  const Pinned node = resolve(path);
  if (node.kind != Kind::file) fail(std::errc::invalid_argument, "it is a {}, not a plain file", to_string(node.kind));
  return memory_file(path, node.elements().bytes());
}

bool detail::may_stay_plain(std::string_view name) {
  const Format* format = find_format(name);
  return format != nullptr && format->read && format->only_by_name;
}

Pinned load_pinned(const fs::path& path, const LoadOptions& options) {
  Pinned node = checked_node(path, options);
  doing("open", path.string(), [&] { node.expand(1); });
  return node;
}

Store load(const fs::path& path, const LoadOptions& options) { return Store(checked_node(path, options)); }

}  // namespace datafs
