#include "datafs/live/steering.hpp"

#include <fmt/chrono.h>
#include <tsl/robin_map.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t most_changes = 32;

Meta element_in_brief(const Item& item) {
  constexpr std::size_t longest_text = 100;
  return std::visit(
      []<class T>(const T& x) -> Meta {
        if constexpr (Text<T>) {
          return x.size() <= longest_text ? x : x.substr(0, character_start(x, longest_text));
        } else if constexpr (Complex<T>) {
          return std::vector{x.real(), x.imag()};
        } else if constexpr (std::is_arithmetic_v<T>) {
          return x;
        } else {
          return nullptr;
        }
      },
      item);
}

Meta in_brief(const Array& array) {
  constexpr std::size_t most_listed = 8;
  if (array.size() > most_listed) return fmt::format("{} {}", to_string(array.dtype()), to_string(array.shape()));
  if (array.is_scalar()) return element_in_brief(array.item(0));
  Meta::List elements;
  for (std::size_t i = 0; i < array.size(); ++i) elements.push_back(element_in_brief(array.item(i)));
  return elements;
}

void add_changes(const Pinned& before, const Pinned& now, const Path& path, std::vector<Change>& found) {
  const Pinned nothing{.kind = Kind::none};
  if (before.is_directory() && now.is_directory()) {
    tsl::robin_map<std::string_view, const Pinned*> earlier;
    for (const Pinned& child : before.children) earlier.emplace(child.name, &child);
    for (const Pinned& child : now.children) {
      add_changes(earlier.contains(child.name) ? *earlier.at(child.name) : nothing, child, path / child.name, found);
      earlier.erase(child.name);
    }
    for (const auto& [name, child] : earlier) add_changes(*child, nothing, path / name, found);
    return;
  }
  const bool is_untouched = before.id == now.id && before.rewritten == now.rewritten;
  if (before.kind != now.kind || before.outline() != now.outline() ||
      (!is_untouched && before.elements() != now.elements()))
    found.push_back({path, before, now});
}

// Rows that are only added, as a growing text's, are no change of a setting.
bool is_replacement(const Change& change) {
  const auto& [path, before, now] = change;
  if (before.kind != Kind::value || now.kind != Kind::value ||
      (before.id == now.id && before.rewritten == now.rewritten))
    return false;
  const Array old = before.elements();
  return old.rows() != 0 && now.elements().slice(0, old.rows()) != old.slice(0, old.rows());
}

Pinned pin_if_there(const Dir& dir, const Path& path) {
  return kind_at(dir, path) == Kind::none ? Pinned{.kind = Kind::none} : dir.pin(path);
}

std::string present_steps(const Dir& dir) {
  try {
    return log_steps(dir.pin("/"));
  } catch (const Error&) {
    return "";  // the change is made, and is noted without
  }
}

}  // namespace

std::vector<Change> find_changes(const Pinned& before, const Pinned& now, const Path& path) {
  std::vector<Change> found;
  add_changes(before, now, path, found);
  return found;
}

std::vector<Change> with_history(const Dir& dir, const std::vector<Path>& paths, const std::function<void()>& change) {
  std::vector<Pinned> before;
  before.reserve(paths.size());
  for (const Path& path : paths) before.push_back(pin_if_there(dir, path));
  change();
  std::vector<Change> changes, replaced;
  for (std::size_t i = 0; i < paths.size(); ++i) add_changes(before[i], pin_if_there(dir, paths[i]), paths[i], changes);
  std::ranges::copy_if(changes, std::back_inserter(replaced), is_replacement);
  if (replaced.empty()) return changes;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(Time::clock::to_time_t(Time::clock::now())));
  const std::string step = present_steps(dir);
  for (const Change& value : replaced) {
    Meta::List history = value.before.meta()[history_key].list();
    // The first stays, since it has the setting that the run began with.
    if (history.size() >= most_changes) history.erase(history.begin() + 1);
    history.emplace_back(Meta::Object{{"time", time},
                                      {"step", step},
                                      {"old", in_brief(value.before.elements())},
                                      {"new", in_brief(value.now.elements())}});
    dir.set_meta(value.path, history_key, std::move(history));
  }
  return changes;
}

}  // namespace datafs::detail
