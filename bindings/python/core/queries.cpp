// Queries, plots, the state of jobs, and following one.
#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "bindings/python/core/options.hpp"
#include "bindings/python/core/values.hpp"
#include "datafs/io/archive.hpp"
#include "datafs/io/status.hpp"
#include "datafs/query/follow.hpp"

namespace datafs::python {
namespace {

using Words = std::vector<std::string>;

// Runs `work(files, query)` for a recipe, whose paths start in a folder or a store, without the interpreter's lock.
template <class Work>
auto cook(const py::handle& recipe, Work work) {
  const LoadOptions options = load_options_of(recipe.attr("reading"));
  const Query query = query_of(recipe);
  const auto* store = member<const Homed<Dir>*>(recipe, "store");
  const auto folder = member<std::filesystem::path>(recipe, "folder");
  return unlocked([&] {
    Files files(options);
    if (store != nullptr) {
      files.start_in_tree(store->held.pin("/"));
    } else {
      files.start_in_folder(folder);
    }
    return work(files, query);
  });
}

// The recipe's paths are patterns. Names that exist on disk are taken as they are, brackets and all.
std::vector<py::bytes> matching_paths(const py::handle& recipe) {
  const Words paths = cook(recipe, [](Files& files, const Query& query) {
    Words found;
    for (const std::string& pattern : query.paths) {
      const bool is_pattern =
          std::ranges::any_of(files.split(pattern).inner, has_wildcard) || (is_glob(pattern) && !has_wildcard(pattern));
      const Words matches = is_pattern ? files.glob(pattern) : Words{pattern};
      found.insert(found.end(), matches.begin(), matches.end());
    }
    return found;
  });
  return {paths.begin(), paths.end()};
}

// Of the first path's directory, and of the one above it, where a `Log` names its levels.
py::tuple metadata_around(const py::handle& recipe) {
  const auto [own, above] = cook(recipe, [](Files& files, const Query& query) {
    const auto meta_at = [&](const Path& path) {
      Pinned node = files.open(path.empty() ? "." : path.string(), OpenAs::data);
      node.expand(1);
      return node.is_directory() ? node.meta() : Meta();
    };
    const Path path = query.paths.front();
    const bool is_inside = !files.split(path.string()).inner.empty() || files.split(path.string()).is_folder;
    return std::pair(meta_at(path), is_inside ? meta_at(path.parent_path()) : Meta());
  });
  return py::make_tuple(object_of(own.items()), object_of(above.items()));
}

StatsQuery stats_query_of(const py::dict& given) {
  const auto reducers = given["stat"].cast<Words>();
  StatsQuery stats{.by = given["by"].cast<Words>(),
                   .reducers = {reducers.begin(), reducers.end()},
                   .carry = given["carry"].cast<bool>(),
                   .over = given["over"].cast<Words>(),
                   .advise = true};
  for (const auto& [name, expression] : given["derive"].cast<py::dict>())
    stats.derive.push_back({from_python(name), from_python(expression)});
  return stats;
}

Axis axis_of(const py::handle& given) {
  const auto [min, max, log] = given.cast<std::tuple<std::optional<double>, std::optional<double>, bool>>();
  return {.min = min, .max = max, .log = log};
}

Plot plot_of(const py::handle& recipe, const py::dict& given, const py::dict& sweep) {
  const PlotOptions options{.kind = static_cast<PlotKind>(given["kind"].cast<int>()),
                            .x = given["x"].cast<std::string>(),
                            .columns = member<Words>(recipe, "columns"),
                            .by = sweep["by"].cast<Words>(),
                            .mean = given["mean"].cast<bool>(),
                            .band = static_cast<Band>(given["band"].cast<int>()),
                            .right = given["right"].cast<Words>(),
                            .x_axis = axis_of(given["x_axis"]),
                            .y_axis = axis_of(given["y_axis"]),
                            .bins = given["bins"].cast<std::size_t>(),
                            .row = given["row"].cast<std::optional<std::size_t>>(),
                            .title = given["title"].cast<std::string>()};
  const StatsQuery stats = stats_query_of(sweep);
  return cook(recipe, [&, runs = sweep["runs"].cast<Words>()](Files& files, Query query) {
    query.runs = runs;
    return query_plot(files, query, options, stats);
  });
}

py::tuple progress_of(Follower& follower, double wait_for_file) {
  const Follower::Progress progress =
      unlocked([&] { return follower.progress(std::chrono::duration<double>(wait_for_file)); });
  py::object news = py::none();
  if (progress.news) news = py::make_tuple(progress.news->anew, progress.news->rows);
  const RunStatus run = progress.run.value_or(RunStatus{.state = RunState::running});
  return py::make_tuple(news, to_string(run.state), to_python(run.message));
}

}  // namespace

void define_queries(py::module_& module) {
  module.def("glob", matching_paths);
  module.def("metadata_around", metadata_around);
  module.def("query_table", [](const py::handle& recipe) { return cook(recipe, query_table); });
  module.def("query_outline", [](const py::handle& recipe) { return cook(recipe, query_outline); });
  module.def("query_part", [](const py::handle& recipe, const Table& outline) {
    return cook(recipe, [&](Files& files, const Query& query) { return query_part(files, query, 0, outline); });
  });
  module.def("query_stats", [](const py::handle& recipe, const py::dict& given) {
    const StatsQuery stats = stats_query_of(given);
    return cook(recipe, [&, runs = given["runs"].cast<Words>()](Files& files, Query query) {
      query.runs = runs;
      return query_stats(files, query, stats);
    });
  });
  module.def("query_status", [](const py::handle& recipe) {
    return cook(recipe,
                [](Files& files, const Query& query) { return query_status(files, query.paths, query.progress); });
  });
  module.def("query_plot", plot_of);
  module.def("plot_kind_names", plot_kind_names);
  py::class_<Plot>(module, "Plot")
      .def("to_svg",
           [](const Plot& plot, std::size_t width, std::size_t height) {
             return to_python(unlocked([&] { return to_svg(plot, {width, height}); }));
           })
      .def("to_terminal", [](const Plot& plot) { return to_python(unlocked([&] { return to_terminal(plot); })); });
  py::class_<Follower>(module, "Follower")
      .def(py::init([](const py::handle& recipe, std::optional<std::size_t> last) {
        return Follower(query_of(recipe), last.value_or(Array::no_row), load_options_of(recipe.attr("reading")));
      }))
      .def("progress", progress_of);
}

}  // namespace datafs::python
