#include "datafs/io/journal/job.hpp"

#include <fmt/ranges.h>

namespace datafs {

using namespace detail;

namespace {

// The lowest level that has rows since its parent's last holds the latest row.
std::string step_of(const Pinned& log) {
  const Meta::List& levels = log.meta()["log"]["levels"].list();
  const Meta::List& open = log.meta()["log"]["open"].list();
  for (std::size_t i = std::min(levels.size(), open.size()); i-- > 0;) {
    const Pinned* level = log.find(levels[i].as<std::string>());
    std::vector<std::string> counters;
    for (std::size_t k = 0; level != nullptr && k <= i; ++k) {
      const Pinned* counter = level->find(levels[k].as<std::string>());
      const std::size_t rows = counter != nullptr && counter->kind == Kind::value ? counter->outline().rows() : 0;
      if (rows <= open[i].as<std::size_t>()) break;
      const Array last = counter->source ? counter->source->rows(rows - 1, rows) : counter->array.slice(rows - 1, rows);
      counters.push_back(fmt::format("{} {}", counter->name, last.as<std::int64_t>()));
    }
    if (counters.size() == i + 1) return fmt::format("{}", fmt::join(counters, ", "));
  }
  return "no rows";
}

void find_steps(const Pinned& dir, const Path& path, std::vector<std::string>& steps) {
  if (!dir.meta()["log"]["levels"].empty())
    steps.push_back(fmt::format("{}: {}", path.empty() ? "." : path, step_of(dir)));
  for (const Pinned& child : dir.children) {
    if (child.is_directory()) find_steps(child, path / child.name, steps);
  }
}

}  // namespace

std::vector<std::string> detail::log_steps(Pinned top) {
  top.expand();
  std::vector<std::string> steps;
  find_steps(top, {}, steps);
  return steps;
}

}  // namespace datafs
