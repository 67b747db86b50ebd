// Surveys a tree of .npz files in the shape of the TpuGraphs data set: checks each file, measures its graph, joins that
// to its runtimes, and writes a table and three pictures to OUT. Without a TREE, it makes up one in OUT.
//
//   graphs OUT [TREE]
#include <datafs/io/io.hpp>
#include <datafs/plot/plot.hpp>
#include <datafs/table/compare.hpp>
#include <datafs/table/group.hpp>
#include <fstream>
#include <iostream>
#include <random>

#include "graph.hpp"

namespace {

namespace fs = std::filesystem;
using datafs::Shape;

constexpr std::size_t features = 140;

void make_up_tree(const fs::path& tree) {
  fs::create_directories(tree);
  std::mt19937 random(1);
  for (int file = 0; file < 60; ++file) {
    const std::size_t nodes = 20 + random() % 400;
    const std::size_t reach = 2 + random() % 20;
    const datafs::Store graph;
    const auto edges = graph.series<std::int64_t>("edge_index", {2});
    for (std::size_t node = 1; node < nodes; ++node) {
      for (auto inputs = 1 + random() % 3; inputs > 0; --inputs)
        edges.append(std::vector{node, node - 1 - random() % std::min(node, reach)});
    }
    graph.set("node_feat", datafs::Array(std::vector<float>(nodes * features)).reshaped({nodes, features}));
    graph.set("node_opcode", std::vector<std::uint8_t>(nodes));
    const std::size_t each = 800 + random() % 500;
    for (int config = 0; config < 100; ++config) graph.append("config_runtime", nodes * (each + random() % 300));
    datafs::save(graph, tree / fmt::format("graph{}.npz", file), {.compress = true});
  }
}

// Throws if the file cannot be measured. What is only unusual goes in the column `problem`.
datafs::Row measures_of(const datafs::Store& file) {
  const Shape feature_shape = file.status("node_feat").shape;
  const datafs::View<std::int64_t> ends(file.read("edge_index").astype(datafs::DType::int64));
  if (feature_shape.size() != 2) throw std::runtime_error("node_feat is not a matrix");
  if (ends.cell() != Shape{2}) throw std::runtime_error("edge_index is not m×2");
  const std::size_t nodes = feature_shape[0];
  if (file.status("node_opcode").shape != Shape{nodes})
    throw std::runtime_error("node_opcode does not have one element a node");
  if (file.status("config_runtime").shape.size() != 1) throw std::runtime_error("config_runtime is not a vector");
  if (std::ranges::any_of(ends, [&](std::int64_t end) { return end < 0 || end >= static_cast<std::int64_t>(nodes); }))
    throw std::runtime_error("edge_index names a node that is not there");
  std::vector<std::pair<std::size_t, std::size_t>> edges(ends.rows());
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = {ends[2 * i], ends[2 * i + 1]};
  const Graph graph(nodes, std::move(edges));
  const double longest = graph.longest_path();
  datafs::Row row = {{"nodes", nodes},
                     {"edges", graph.edges()},
                     {"mean_degree", graph.mean_degree()},
                     {"mean_clustering", graph.mean_clustering()},
                     {"longest_path", longest}};
  if (std::isnan(longest)) {
    row.emplace_back("problem", "the graph has a cycle");
  } else if (feature_shape[1] != features) {
    row.emplace_back("problem", fmt::format("node_feat has {} columns, not {}", feature_shape[1], features));
  }
  return row;
}

datafs::Table survey(const fs::path& tree) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree)) {
    if (entry.path().extension() == ".npz") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  const datafs::Store measures;
  std::vector<datafs::Table> runtimes;
  std::vector<std::string> measured;
  for (const fs::path& path : paths) {
    const std::string name = path.lexically_relative(tree);
    datafs::Row row;
    try {
      const datafs::Store file = datafs::load(path);
      row = measures_of(file);
      runtimes.push_back(datafs::group(datafs::table(file.pin("config_runtime")),
                                       {.reducers = {"count", "mean", "sd", "min", "median", "max"}}));
      measured.push_back(name);
    } catch (const std::exception& error) {
      row = {{"problem", error.what()}};
    }
    if (row.back().first == "problem") std::cerr << name << ": " << row.back().second.as<std::string>() << '\n';
    row.emplace(row.begin(), "source", name);
    measures.append_row(row);
  }
  if (measured.empty()) throw std::runtime_error("no .npz file in " + tree.string() + " could be measured");
  return datafs::join(datafs::table(measures), datafs::stack(runtimes, measured), {"source"});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw std::invalid_argument("usage: graphs OUT [TREE]");
  const fs::path out = argv[1];
  const fs::path tree = argc == 3 ? argv[2] : out / "made-up";
  if (argc == 2) make_up_tree(tree);
  const datafs::Table all = survey(tree);
  fs::create_directories(out);
  datafs::save(all, out / "survey.tsv");

  const std::string runtime = "config_runtime/median";
  const std::vector<std::string> shape = {"nodes", "edges", "mean_degree", "mean_clustering", "longest_path"};
  std::vector<std::string> names = shape;
  names.push_back(runtime);
  const datafs::Table numbers = all.select(names);
  datafs::Plot regressions;
  for (const std::string& x : shape)
    regressions.panels.push_back(
        datafs::plot(numbers, {.kind = datafs::PlotKind::scatter, .x = x, .columns = {runtime}}).panels.front());
  std::ofstream(out / "histograms.svg") << datafs::to_svg(
      datafs::plot(numbers, {.kind = datafs::PlotKind::histogram, .columns = names}));
  std::ofstream(out / "regressions.svg") << datafs::to_svg(regressions, {.width = 900});
  std::ofstream(out / "correlations.svg") << datafs::to_svg(datafs::plot(datafs::correlate(numbers)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
