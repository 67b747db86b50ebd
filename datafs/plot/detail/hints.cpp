#include "datafs/plot/detail/hints.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/model/detail/grid.hpp"
#include "datafs/plot/detail/colors.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

void add_missing(Meta& meta, std::string_view key, const Meta& value) {
  if (!meta.contains(key)) meta.set(key, value);
}

bool has_series(const Pinned& node) {
  if (node.is_directory()) return std::ranges::any_of(node.children, has_series);
  return node.kind == Kind::value && !node.outline().shape.empty();
}

// A scalar beside series is a parameter, and would only draw a flat line.
void pass_down(Pinned& dir, bool hide_scalars) {
  for (Pinned& child : dir.children) {
    Meta meta = child.meta();
    for (const auto& [key, value] : dir.meta().items()) {
      const bool of_a_stat = (key == "label" || key == "unit") && (child.name == "mean" || child.name == "last");
      if (key == "plot" || key.starts_with("plot.") || of_a_stat) add_missing(meta, key, value);
    }
    if (child.kind == Kind::value && hide_scalars && !has_series(child)) add_missing(meta, "plot", false);
    child.set_meta(std::move(meta));
    pass_down(child, hide_scalars);
  }
}

}  // namespace

Hints::Hints(const Pinned& column) {
  const Meta& meta = column.meta();
  const auto refuse = [&](std::string_view key, std::string_view wanted) {
    fail(Errc::wrong_type, "the metadata {} of '{}' must be {}", key, column.name, wanted);
  };
  const auto flag = [&](std::string_view key, bool otherwise) {
    if (!meta[key].is_null() && !meta[key].is<bool>()) refuse(key, "true or false");
    return meta[key].is_null() ? otherwise : meta[key].as<bool>();
  };
  const auto text = [&](std::string_view key, const Meta& value) {
    if (!value.is_null() && !value.is<std::string>()) refuse(key, "text");
    return value.is_null() ? std::string() : value.as<std::string>();
  };
  const auto number = [&](std::string_view key) -> std::optional<double> {
    if (meta[key].is_null()) return std::nullopt;
    if (!meta[key].is<double>() && !meta[key].is<std::int64_t>()) refuse(key, "a number");
    return meta[key].as<double>();
  };
  shown = flag("plot", true);
  right = flag("plot.right", false);
  is_x = flag("plot.is_x", false);
  // These two keys are common enough to have been given another meaning.
  if (meta["label"].is<std::string>()) label = meta["label"].as<std::string>();
  if (meta["unit"].is<std::string>()) unit = meta["unit"].as<std::string>();
  panel = text("plot.panel", meta["plot.panel"]);
  color = text("plot.color", meta["plot.color"]);
  if (!color.empty() && !parse_color(color)) refuse("plot.color", color_choices);
  axis = {.min = number("plot.min"),
          .max = number("plot.max"),
          .floating_min = number("plot.floating_min"),
          .floating_max = number("plot.floating_max"),
          .log = flag("plot.log", false)};
  x = text("plot.x", meta["plot.x"]);
  const Meta& keys = meta["plot.by"];
  for (const Meta& key : keys.is<Meta::List>() || keys.is_null() ? keys.list() : Meta::List{keys})
    by.push_back(text("plot.by", key));
  if (const std::string name = text("plot.kind", meta["plot.kind"]); !name.empty()) {
    const auto& names = plot_kind_names();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse("plot.kind", fmt::format("one of {}", fmt::join(names, ", ")));
    kind = static_cast<PlotKind>(found - names.begin());
  }
}

void pass_hints_down(Pinned& node) {
  prune(node, [](const Path& /*path*/, const Pinned& child) { return !is_hidden(child.meta()); });
  pass_down(node, has_series(node));
  pass_grid_down(node);
}

void inherit_grid_in_store(Pinned& node, const Dir& nearest) {
  for (Path path = nearest.path();; path = path.parent_path()) {
    inherit_grid(node, nearest.meta(path));
    if (path.names().empty()) return;
  }
}

Axis overruled(Axis axis, const Axis& wishes) {
  if (!wishes.label.empty()) axis.label = wishes.label;
  if (!wishes.categories.empty()) axis.categories = wishes.categories;
  for (const auto end : {&Axis::min, &Axis::max, &Axis::floating_min, &Axis::floating_max}) {
    if (wishes.*end) axis.*end = wishes.*end;
  }
  axis.log = axis.log || wishes.log;
  return axis;
}

void inherit_hints(Pinned& level, const Meta& above) {
  const auto is_hint = [](const auto& member) { return member.first.starts_with("plot."); };
  if (!above.contains("log") || std::ranges::none_of(above.items(), is_hint)) return;
  level.expand(1);
  Meta meta = level.meta();
  for (const auto& member : above.items()) {
    // Other levels have other columns.
    const bool is_key = member.first == "plot.x" || member.first == "plot.by";
    const auto is_absent = [&](const Meta& name) {
      return name.is<std::string>() &&
             level.find(name.as<std::string>().substr(0, name.as<std::string>().find('/'))) == nullptr;
    };
    const bool lacks_it = is_key && (is_absent(member.second) || std::ranges::any_of(member.second.list(), is_absent));
    if (is_hint(member) && !lacks_it) add_missing(meta, member.first, member.second);
  }
  level.set_meta(std::move(meta));
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

const std::vector<std::string>& plot_kind_names() {
  static const std::vector<std::string> names = {"auto",    "line", "scatter",  "histogram", "bar",
                                                 "stacked", "heat", "errorbar", "path"};
  return names;
}

}  // namespace datafs
