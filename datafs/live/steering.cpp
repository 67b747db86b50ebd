#include "datafs/live/steering.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <tsl/robin_map.h>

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

struct Replaced {
  Path path;
  Pinned before;
  Array now;
};

// Rows that are only added, as a growing text's, are no change of a setting.
void find_replaced(const Pinned& before, const Pinned& now, const Path& path, std::vector<Replaced>& found) {
  tsl::robin_map<std::string_view, const Pinned*> by_name;
  for (const Pinned& child : now.children) by_name.emplace(child.name, &child);
  for (const Pinned& child : before.children) {
    if (by_name.contains(child.name)) find_replaced(child, *by_name.at(child.name), path / child.name, found);
  }
  if (before.kind != Kind::value || now.kind != Kind::value ||
      (before.id == now.id && before.rewritten == now.rewritten))
    return;
  const Array old = before.elements();
  const Array fresh = now.elements();
  if (old.rows() != 0 && fresh.slice(0, old.rows()) != old.slice(0, old.rows())) found.push_back({path, before, fresh});
}

std::string present_steps(const Dir& dir) try {
  return fmt::format("{}", fmt::join(log_steps(dir.pin("/")), "; "));
} catch (const Error&) {
  return "";  // the change is made, and is noted without
}

}  // namespace

void with_history(const Dir& dir, const std::string& name, const std::function<void()>& change) {
  const Kind kind = kind_at(dir, name);
  if (kind != Kind::value && kind != Kind::directory) return change();
  const Pinned before = dir.pin(name);
  change();
  std::vector<Replaced> replaced;
  if (dir.exists(name)) find_replaced(before, dir.pin(name), name, replaced);
  if (replaced.empty()) return;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(Time::clock::to_time_t(Time::clock::now())));
  const std::string step = present_steps(dir);
  for (const Replaced& value : replaced) {
    Meta::List history = value.before.meta()[history_key].list();
    // The first stays, since it has the setting that the run began with.
    if (history.size() >= most_changes) history.erase(history.begin() + 1);
    history.emplace_back(Meta::Object{
        {"time", time}, {"step", step}, {"old", in_brief(value.before.elements())}, {"new", in_brief(value.now)}});
    dir.set_meta(value.path, history_key, std::move(history));
  }
}

}  // namespace datafs::detail
