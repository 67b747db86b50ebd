// Iterators and globs.
#include <algorithm>
#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/glob.hpp"

namespace datafs {
namespace {

// Others may remove a directory between its parent's listing and its own.
std::vector<DirEntry> list_if_there(const Dir& dir, const Path& path) {
  try {
    return dir.is_directory(path) ? dir.list(path) : std::vector<DirEntry>();
  } catch (const Error& error) {
    if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::not_a_directory) throw;
    return {};
  }
}

class Matcher {
 public:
  explicit Matcher(const detail::Globbed& tree) : tree_(tree) {}

  void match(const Path& at, std::span<const std::string> pattern) {
    if (pattern.empty()) {
      if (!at.empty() && seen_.insert(at.string()).second) found_.push_back(at);
      return;
    }
    const std::string& name = pattern.front();
    const auto rest = pattern.subspan(1);
    if (!has_wildcard(name)) {
      if (tree_.exists(at / name)) match(at / name, rest);
      return;
    }
    if (name != "**") return match_entries(at, name, rest);
    if (!rest.empty()) match(at, rest);
    for (const DirEntry& entry : tree_.list(at, name)) {
      if (entry.name.starts_with('.')) continue;
      if (rest.empty()) match(entry.path, rest);
      if (entry.is_directory()) match(entry.path, pattern);
    }
  }
  std::vector<Path> found() && { return std::move(found_); }

 private:
  void match_entries(const Path& at, const std::string& name, std::span<const std::string> rest) {
    std::vector<DirEntry> entries = tree_.list(at, name);
    std::erase_if(entries, [&](const DirEntry& entry) { return entry.name != name && !matches(name, entry.name); });
    Path below;
    for (const std::string& step : rest) below /= step;
    const bool can_ask = tree_.surely_have && !rest.empty() && std::ranges::none_of(rest, has_wildcard);
    const std::vector<char> is_sure = can_ask ? tree_.surely_have(entries, below) : std::vector<char>(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (is_sure[i] != 0) {
        match(entries[i].path / below, {});
      } else {
        match(entries[i].path, rest);
      }
    }
  }

  const detail::Globbed& tree_;
  std::vector<Path> found_;
  std::unordered_set<std::string> seen_;
};

}  // namespace

std::vector<Path> detail::glob(const Globbed& tree, const Path& pattern) {
  Matcher matcher(tree);
  matcher.match(pattern.is_absolute() ? "/" : "", pattern.names());
  return std::move(matcher).found();
}

std::vector<Path> Dir::glob(const Path& pattern) const {
  return detail::glob({[&](const Path& path, const std::string&) { return list_if_there(*this, path); },
                       [&](const Path& path) { return exists(path); }},
                      pattern);
}

DirectoryIterator Dir::directory_iterator(const Path& path) const { return {*this, path, false}; }
DirectoryIterator Dir::recursive_directory_iterator(const Path& path) const { return {*this, path, true}; }

struct DirectoryIterator::State {
  struct Level {
    std::vector<DirEntry> entries;
    std::size_t at = 0;
  };
  void advance() {
    while (!levels.empty() && ++levels.back().at == levels.back().entries.size()) levels.pop_back();
    enter = recursive;
  }

  Dir dir;
  bool recursive;
  bool enter;
  std::vector<Level> levels;
};

DirectoryIterator::DirectoryIterator(const Dir& dir, const Path& path, bool recursive) {
  if (auto entries = dir.list(path); !entries.empty()) {
    state_ = std::make_shared<State>(State{dir, recursive, recursive, {}});
    state_->levels.push_back({std::move(entries)});
  }
}

const DirEntry& DirectoryIterator::operator*() const { return state_->levels.back().entries[state_->levels.back().at]; }

DirectoryIterator& DirectoryIterator::operator++() {
  std::vector<DirEntry> below;
  if (state_->enter && (*this)->is_directory()) below = list_if_there(state_->dir, (*this)->path);
  if (below.empty()) {
    state_->advance();
  } else {
    state_->levels.push_back({std::move(below)});
  }
  return *this;
}

bool operator==(const DirectoryIterator& a, const DirectoryIterator& b) {
  const auto live = [](const DirectoryIterator& it) {
    return it.state_ && !it.state_->levels.empty() ? it.state_.get() : nullptr;
  };
  return live(a) == live(b);
}

int DirectoryIterator::depth() const { return static_cast<int>(state_->levels.size()) - 1; }
void DirectoryIterator::disable_recursion_pending() { state_->enter = false; }

void DirectoryIterator::pop() {
  state_->levels.pop_back();
  state_->advance();
}

}  // namespace datafs
