// Measures of a directed graph, for the survey in graphs.cpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

/// An edge that is given twice counts once.
class Graph {
 public:
  using Nodes = std::vector<std::size_t>;

  Graph(std::size_t nodes, std::vector<std::pair<std::size_t, std::size_t>> edges)
      : targets_(nodes), neighbours_(nodes) {
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    edges_ = edges.size();
    for (const auto& [from, to] : edges) {
      targets_.at(from).push_back(to);
      if (from == to) continue;
      neighbours_.at(from).push_back(to);
      neighbours_.at(to).push_back(from);
    }
    for (Nodes& around : neighbours_) {
      std::ranges::sort(around);
      around.erase(std::unique(around.begin(), around.end()), around.end());
    }
  }

  std::size_t edges() const { return edges_; }
  double mean_degree() const { return 2 * static_cast<double>(edges_) / static_cast<double>(targets_.size()); }

  /// The share of pairs of a node's neighbours that are linked, in either direction, averaged over all nodes.
  double mean_clustering() const {
    double sum = 0;
    for (const Nodes& around : neighbours_) {
      std::size_t links = 0;
      for (const std::size_t other : around) {
        const Nodes& beyond = neighbours_[other];
        const bool fewer = around.size() < beyond.size();
        for (const std::size_t third : fewer ? around : beyond)
          links += std::ranges::binary_search(fewer ? beyond : around, third) ? 1 : 0;
      }
      if (links != 0) sum += static_cast<double>(links) / static_cast<double>(around.size() * (around.size() - 1));
    }
    return sum / static_cast<double>(neighbours_.size());
  }

  /// In edges. NaN if there is a cycle.
  double longest_path() const {
    Nodes waiting(targets_.size());
    for (const Nodes& targets : targets_) {
      for (const std::size_t to : targets) ++waiting[to];
    }
    Nodes ready;
    for (std::size_t node = 0; node < waiting.size(); ++node) {
      if (waiting[node] == 0) ready.push_back(node);
    }
    // Nodes become ready in order of depth, so the last to free a node is its deepest parent.
    Nodes depth(targets_.size());
    for (std::size_t i = 0; i < ready.size(); ++i) {
      for (const std::size_t to : targets_[ready[i]]) {
        depth[to] = depth[ready[i]] + 1;
        if (--waiting[to] == 0) ready.push_back(to);
      }
    }
    return ready.size() < targets_.size() ? NAN : ready.empty() ? 0 : static_cast<double>(depth[ready.back()]);
  }

 private:
  std::vector<Nodes> targets_;
  std::vector<Nodes> neighbours_;
  std::size_t edges_ = 0;
};
