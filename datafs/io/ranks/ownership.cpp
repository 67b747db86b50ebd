#include "datafs/io/ranks/ownership.hpp"

#include <algorithm>

#include "datafs/model/schema.hpp"

namespace datafs::detail {
namespace {

using RowsByRank = std::map<std::size_t, std::size_t>;

const Pinned& on_lowest_rank(const OnEachRank& value) { return *value.begin()->second; }

bool is_equal_on_all_ranks(const OnEachRank& value) try {
  const Pinned& first = on_lowest_rank(value);
  const auto has_its_outline = [&](const auto& other) { return other.second->outline() == first.outline(); };
  if (value.size() == 1) return true;
  if (!std::ranges::all_of(value, has_its_outline)) return false;
  const Array elements = first.elements();
  return std::all_of(std::next(value.begin()), value.end(),
                     [&](const auto& other) { return other.second->elements() == elements; });
} catch (const Error&) {
  return false;  // whoever reads the value learns why
}

// Empty for a scalar or a plain file.
RowsByRank rows_by_rank(const OnEachRank& value) try {
  RowsByRank rows;
  for (const auto& [rank, own] : value) {
    if (own->kind == Kind::value && !own->outline().shape.empty()) rows[rank] = own->outline().rows();
  }
  return rows;
} catch (const Error&) {
  return {};
}

std::optional<bool> is_declared_per_rank(const Pinned& dir, const Pinned& value) {
  for (const Pinned* node : {&value, &dir}) {
    if (const Meta& said = node->meta()["per_rank"]; said.is<bool>()) return said.as<bool>();
  }
  return std::nullopt;
}

}  // namespace

std::set<std::string> values_of_each_rank(const Pinned& dir, const std::vector<OnEachRank>& values) {
  std::set<std::string> own;
  std::set<RowsByRank> lengths;
  std::vector<const OnEachRank*> undeclared;
  for (const OnEachRank& value : values) {
    const std::optional<bool> declared = is_declared_per_rank(dir, on_lowest_rank(value));
    if (declared == true || !is_equal_on_all_ranks(value)) {
      own.insert(on_lowest_rank(value).name);
      lengths.insert(rows_by_rank(value));
    } else if (!declared) {
      undeclared.push_back(&value);
    }
  }
  lengths.erase(RowsByRank());
  if (std::ranges::count(parameter_directories(), dir.name) != 0) return own;
  // The masses of particles may be equal by chance, where their positions are not.
  for (const OnEachRank* value : undeclared) {
    if (lengths.contains(rows_by_rank(*value))) own.insert(on_lowest_rank(*value).name);
  }
  return own;
}

}  // namespace datafs::detail
