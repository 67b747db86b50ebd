// Queries, plots, the state of jobs, and following one.
#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "bindings/python/core/values.hpp"
#include "datafs/io/archive.hpp"
#include "datafs/io/status.hpp"
#include "datafs/query/autocorrelation.hpp"
#include "datafs/query/differences.hpp"
#include "datafs/query/follow.hpp"
#include "datafs/query/options.hpp"

namespace datafs::python {
namespace {

using Words = std::vector<std::string>;

// `recipe` is a `datafs._recipe.Recipe`, here and below, and `show` is as for `Unlocked::look_in`.
ParsedOptions options_of(const py::handle& recipe, py::handle show = Py_None) {
  ParsedOptions parsed = parse_options(recipe.attr("options").cast<OptionTexts>());
  parsed.load.warn = Unlocked::warn;
  parsed.query.paths = recipe.attr("paths").cast<Words>();
  parsed.query.globs = recipe.attr("globs").cast<Words>();
  parsed.query.with_source = recipe.attr("with_source").cast<bool>();
  parsed.query.progress = [show](std::size_t done, std::size_t total) { Unlocked::look_in(show, done, total); };
  return parsed;
}

// Runs `work(files, options)` without the interpreter's lock.
template <class Work>
auto cook(const py::handle& recipe, py::handle show, Work work) {
  const ParsedOptions options = options_of(recipe, show);
  const auto* store = recipe.attr("store").cast<const Homed<Dir>*>();
  const auto folder = recipe.attr("folder").cast<std::filesystem::path>();
  return unlocked([&] {
    Files files(options.load);
    if (store != nullptr) {
      files.start_in_tree(store->held.pin("/"));
    } else {
      files.start_in_folder(folder);
    }
    return work(files, options);
  });
}

using Asked = const ParsedOptions&;

// The recipe's paths are patterns. Names that exist on disk are taken as they are, brackets and all.
std::vector<py::bytes> matching_paths(const py::handle& recipe) {
  const Words paths = cook(recipe, Py_None, [](Files& files, Asked asked) {
    Words found;
    for (const std::string& pattern : asked.query.paths) {
      const bool is_pattern =
          std::ranges::any_of(files.split(pattern).inner, has_wildcard) || (is_glob(pattern) && !has_wildcard(pattern));
      const Words matches = is_pattern ? files.glob(pattern) : Words{pattern};
      found.insert(found.end(), matches.begin(), matches.end());
    }
    return found;
  });
  return {paths.begin(), paths.end()};
}

// Of the first path, if that is a directory.
py::object directory_meta(const py::handle& recipe) {
  const Meta meta = cook(recipe, Py_None, [](Files& files, Asked asked) {
    Pinned node = files.open(asked.query.paths.front(), OpenAs::data);
    node.expand(1);
    return node.is_directory() ? node.meta() : Meta();
  });
  return object_of(meta.items());
}

// `conditions` is as for `query_plot`, and `resolution` as in `PlotOptions`.
Plot plot_of_recipe(const py::handle& recipe, const Words& conditions, std::size_t resolution, py::handle show) {
  return cook(recipe, show, [&](Files& files, Asked asked) {
    PlotOptions options = asked.plot;
    options.resolution = resolution;
    return query_plot(files, asked.query, options, asked.stats, conditions);
  });
}

py::list option_entries() {
  constexpr std::array groups = {"reading", "table", "grouping", "compare", "stats", "plot", "fit"};
  constexpr std::array forms = {"flag", "one", "many", "names", "formulas", "numbers", "range"};
  py::list entries;
  for (const QueryOption& option : query_options()) {
    const char* group = groups.at(static_cast<std::size_t>(option.group));
    const char* form = forms.at(static_cast<std::size_t>(option.form));
    entries.append(py::make_tuple(option.name, group, form, option.placeholder, option.help));
  }
  return entries;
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
  module.def("directory_meta", directory_meta);
  module.def("options", option_entries);
  module.def("split_names", split_names);
  module.def("query_compare", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show, [](Files& files, Asked asked) {
      const Comparison comparison = query_compare(files, asked.query, asked.compare);
      return std::pair(comparison.table, table_at_a_glance(comparison));
    });
  });
  module.def("query_table", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show, [](Files& files, Asked asked) { return query_table(files, asked.query); });
  });
  module.def("query_outline", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show, [](Files& files, Asked asked) { return query_outline(files, asked.query); });
  });
  module.def("query_part", [](const py::handle& recipe, const Table& outline) {
    return cook(recipe, Py_None, [&](Files& files, Asked asked) { return query_part(files, asked.query, 0, outline); });
  });
  module.def("query_stats", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show, [](Files& files, Asked asked) { return query_stats(files, asked.query, asked.stats); });
  });
  module.def("query_fit", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show, [](Files& files, Asked asked) { return query_fit(files, asked.query, asked.fit); });
  });
  module.def("query_status", [](const py::handle& recipe, py::handle show) {
    return cook(recipe, show,
                [](Files& files, Asked asked) { return query_status(files, asked.query.paths, asked.query.progress); });
  });
  module.def("query_acf", [](const py::handle& recipe, std::optional<std::size_t> lags, py::handle show) {
    return cook(recipe, show, [&](Files& files, Asked asked) {
      return query_acf(files, asked.query, {asked.stats.by, lags});
    });
  });
  module.def("query_plot", plot_of_recipe);
  py::class_<Plot>(module, "Plot")
      .def("to_svg",
           [](const Plot& plot, std::size_t width, std::size_t height) {
             return to_python(unlocked([&] { return to_svg(plot, {width, height}); }));
           })
      .def("to_terminal", [](const Plot& plot) { return to_python(unlocked([&] { return to_terminal(plot); })); })
      .def("drawn_table", [](const Plot& plot) { return unlocked([&] { return drawn_table(plot); }); });
  py::class_<Follower>(module, "Follower")
      .def(py::init([](const py::handle& recipe, std::optional<std::size_t> last) {
        const ParsedOptions asked = options_of(recipe);
        return Follower(asked.query, last.value_or(Array::no_row), asked.load);
      }))
      .def("progress", progress_of);
}

}  // namespace datafs::python
