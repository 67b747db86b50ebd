#include "datafs/io/journal/job.hpp"

#include <fmt/ranges.h>

#include "datafs/io/journal/framing.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

/// Gives the node of a level's counter, or one of no kind.
using CounterFinder = std::function<Pinned(const std::string& level, const std::string& counter)>;

// The lowest level that has rows since its parent's last holds the latest row.
std::string step_of(const Meta& log, const CounterFinder& find) {
  const Meta::List& levels = log["log"]["levels"].list();
  const Meta::List& open = log["log"]["open"].list();
  for (std::size_t i = std::min(levels.size(), open.size()); i-- > 0;) {
    std::vector<std::string> counters;
    for (std::size_t k = 0; k <= i; ++k) {
      const auto name = levels[k].as<std::string>();
      const Pinned counter = find(levels[i].as<std::string>(), name);
      const std::size_t rows = counter.kind == Kind::value ? counter.outline().rows() : 0;
      if (rows <= open[i].as<std::size_t>()) break;
      const Array last = counter.source ? counter.source->rows(rows - 1, rows) : counter.array.slice(rows - 1, rows);
      counters.push_back(fmt::format("{} {}", name, last.as<std::int64_t>()));
    }
    if (counters.size() == i + 1) return fmt::format("{}", fmt::join(counters, ", "));
  }
  return "no rows";
}

void add_step(std::string& steps, const Path& path, const Meta& log, const CounterFinder& find) {
  steps += fmt::format("{}{}: {}", steps.empty() ? "" : "; ", path.empty() ? "." : path, step_of(log, find));
}

void add_steps(std::string& steps, const Pinned& dir, const Path& path) {
  if (is_log(dir.shared_meta)) {
    add_step(steps, path, dir.meta(), [&](const std::string& level, const std::string& counter) {
      const Pinned* table = dir.find(level);
      const Pinned* found = table != nullptr ? table->find(counter) : nullptr;
      return found != nullptr ? *found : Pinned{.kind = Kind::none};
    });
  }
  for (const Pinned& child : dir.children) {
    if (child.is_directory()) add_steps(steps, child, path / child.name);
  }
}

std::optional<std::string> note_of(std::size_t nodes, const std::function<void(std::string&)>& add) try {
  constexpr std::size_t least_nodes = 1000;
  std::string steps;
  if (nodes >= least_nodes) add(steps);
  return steps.empty() || steps.size() > StepsNote::most_size ? std::nullopt : std::optional(steps);
} catch (const Error&) {
  return std::nullopt;  // whoever opens the run learns why
}

}  // namespace

std::string log_steps(Pinned top) {
  top.expand();
  std::string steps;
  add_steps(steps, top, {});
  return steps;
}

std::optional<std::string> steps_to_note(const Pinned& top) {
  return note_of(count_nodes(top), [&](std::string& steps) { add_steps(steps, top, {}); });
}

std::optional<std::string> steps_to_note(const SavedTree& tree, const std::shared_ptr<const PieceFiles>& files) {
  return note_of(tree.size(), [&](std::string& steps) {
    for (const SavedTree::Log& log : tree.logs()) {
      add_step(steps, log.path, *tree.node(log.number).meta, [&](const std::string& level, const std::string& counter) {
        const std::optional<std::uint64_t> table = tree.child(log.number, level);
        const std::optional<std::uint64_t> found = table ? tree.child(*table, counter) : std::nullopt;
        if (!found || tree.node(*found).kind != Kind::value) return Pinned{.kind = Kind::none};
        return Pinned{.kind = Kind::value, .source = tree.any_source(*found, files)};
      });
    }
  });
}

}  // namespace datafs::detail
