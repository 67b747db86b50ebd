#include "datafs/io/files.hpp"

#include "datafs/io/archive/braces.hpp"
#include "datafs/io/archive/resolve.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/store/detail/mirror.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs {

using namespace detail;

Files::Files(const LoadOptions& options) : resolver_(std::make_unique<Resolver>(options)) {}
Files::Files(Files&&) noexcept = default;
Files& Files::operator=(Files&&) noexcept = default;
Files::~Files() = default;

Pinned Files::open(const fs::path& path, OpenAs how) {
  if (auto table = how == OpenAs::table ? read_folder_table(*this, path.native()) : std::nullopt)
    return std::move(*table);
  return how == OpenAs::copy ? resolver_->open_keeping_prose(path) : resolver_->open(path, how);
}

std::optional<Pinned> Files::find(const fs::path& path, OpenAs how) try {
  if (how == OpenAs::named || how == OpenAs::data) return resolver_->find(path, how);
  return resolver_->find(path, OpenAs::named) ? std::optional(open(path, how)) : std::nullopt;
} catch (const Error& error) {
  if (!says_it_is_absent(error)) throw;
  return std::nullopt;  // it has gone meanwhile
}

Pinned Files::open_table(const fs::path& path, ColumnFilter wanted) {
  if (const Pinned* kept = resolver_->kept_open(path)) return *kept;
  if (std::optional<Pinned> table = read_folder_table(*this, path.native())) return std::move(*table);
  return resolver_->open_table(path, std::move(wanted));
}

InputFile Files::open_file(const fs::path& path) {
  return doing("read", path.string(), [&] { return InputFile(resolver_->open_file(path), resolver_->import()); });
}

std::vector<std::string> Files::glob(const std::string& pattern) {
  std::vector<std::string> paths;
  std::vector<std::string> choices = doing("open", pattern, [&] { return expand_braces(pattern); });
  try {
    for (const Path& match : resolver_->glob(pattern)) paths.push_back(match.string());
  } catch (const Error& error) {
    if (choices.size() == 1 || error.code() != std::errc::filename_too_long) throw;
  }
  if (choices.size() == 1 || !paths.empty()) choices.clear();
  std::vector<std::string> unmatched;
  std::set<std::string> seen;
  for (const std::string& choice : choices) {
    const std::vector<Path> matches = resolver_->glob(choice);
    for (const Path& match : matches) {
      if (seen.insert(match.string()).second) paths.push_back(match.string());
    }
    if (matches.empty()) unmatched.push_back(choice);
  }
  if (!paths.empty() && !unmatched.empty())
    warn(fmt::format("nothing matches '{}'{}", unmatched.front(),
                     unmatched.size() > 1 ? fmt::format(", nor {} more of the choices", unmatched.size() - 1) : ""));
  if (paths.empty())
    throw Error(make_error_code(std::errc::no_such_file_or_directory), "open", pattern, "nothing matches it");
  return paths;
}

std::vector<DirEntry> Files::list(const Path& path) { return resolver_->list(path); }
std::uint64_t Files::refresh(const fs::path& path, std::chrono::seconds patience) {
  return resolver_->refresh(path, patience);
}
void Files::start_in_folder(const fs::path& folder) { resolver_->start_in(fs::absolute(folder), std::nullopt); }
void Files::start_in_tree(Pinned top) { resolver_->start_in({}, std::move(top)); }
SplitPath Files::split(const fs::path& path) const { return resolver_->split(path); }
void Files::fence_in(const fs::path& folder) { resolver_->fence_in(folder); }
void Files::keep_tables() { resolver_->keep_tables(); }
Files Files::for_another_thread(std::function<void(const std::string&)> warn) const {
  Files other;
  *other.resolver_ = resolver_->for_another_thread(std::move(warn));
  return other;
}

Files Files::with_tables_open(const std::vector<std::string>& paths) {
  Files other = for_another_thread([this](const std::string& message) { warn(message); });
  for (const std::string& path : paths) {
    if (other.resolver_->kept_open(path) == nullptr)
      other.resolver_->keep_open(path, open(path, OpenAs::table), *resolver_);
  }
  return other;
}

void Files::warn(const std::string& message) const { resolver_->import().warn(message); }

void mirror(const Dir& dir, Pinned node) {
  Pinned content = as_directory(std::move(node));
  content.expand();
  update_to(dir, content);
}

}  // namespace datafs
