#include <algorithm>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs {
namespace {

class Differ {
 public:
  explicit Differ(const DiffOptions& options) : options_(options) {}

  void compare(const Path& path, Pinned a, Pinned b) {
    if (a.kind != b.kind)
      return note(path, "a {} in the first, a {} in the second", to_string(a.kind), to_string(b.kind));
    a.expand(1);
    b.expand(1);
    if (!options_.values_only) compare_meta(path, a.meta(), b.meta());
    if (a.is_directory()) {
      compare_children(path, a, b);
    } else {
      compare_values(path, a.elements(), b.elements());
    }
  }

  std::vector<Difference> found;

 private:
  template <class... Args>
  void note(const Path& path, fmt::format_string<Args...> what, Args&&... args) {
    found.push_back({path.empty() ? "." : path, fmt::format(what, std::forward<Args>(args)...)});
  }

  void compare_meta(const Path& path, Meta a, Meta b) {
    // A run's own file has its state outside the tree, and must equal its copies.
    for (Meta* meta : {&a, &b}) {
      if (meta->contains("datafs.state")) meta->erase("datafs.state");
    }
    const std::size_t before = found.size();
    for (const auto& [key, value] : a.items()) {
      if (!b.contains(key) || b[key] != value)
        note(path, "metadata '{}' {}", key, b.contains(key) ? "differs" : "is only in the first");
    }
    for (const auto& member : b.items()) {
      if (!a.contains(member.first)) note(path, "metadata '{}' is only in the second", member.first);
    }
    if (found.size() == before && a != b) note(path, "the metadata is in another order");
  }

  void compare_children(const Path& path, Pinned& a, Pinned& b) {
    for (Pinned* dir : {&a, &b}) {
      for (Pinned& child : dir->children) detail::declare_counters(child, dir->meta());
    }
    std::unordered_map<std::string, Pinned*> unmatched;
    for (Pinned& child : b.children) unmatched.emplace(child.name, &child);
    std::vector<const Pinned*> order;
    for (Pinned& child : a.children) {
      const Path below = path / child.name;
      if (auto other = unmatched.extract(child.name)) {
        order.push_back(other.mapped());
        compare(below, std::move(child), *other.mapped());
      } else {
        note(below, "only in the first");
      }
    }
    for (const Pinned& child : b.children) {
      if (unmatched.contains(child.name)) note(path / child.name, "only in the second");
    }
    if (!options_.values_only && !std::ranges::is_sorted(order)) note(path, "the children are in another order");
  }

  static std::optional<std::complex<long double>> number(const Item& item) {
    return std::visit(
        []<class T>(const T& x) -> std::optional<std::complex<long double>> {
          if constexpr (detail::Complex<T>) return std::complex<long double>(x.real(), x.imag());
          if constexpr (std::is_arithmetic_v<T>) return static_cast<long double>(x);
          return std::nullopt;
        },
        item);
  }

  static bool has_failed(const Item& item) {
    return std::visit(
        []<class T>(const T& x) {
          if constexpr (detail::Number<T>) return detail::is_failed(x);
          return false;
        },
        item);
  }

  bool same(const Item& a, const Item& b) const {
    if (a == b || (has_failed(a) && has_failed(b))) return true;
    if (has_failed(a) || has_failed(b)) return options_.values_only && (a == Item() || b == Item());
    const auto x = number(a);
    const auto y = number(b);
    if (!x || !y) return false;
    const long double gap = std::abs(*x - *y);
    return *x == *y || (__builtin_isfinite(gap) &&
                        gap <= options_.absolute + options_.relative * std::max(std::abs(*x), std::abs(*y)));
  }

  void compare_values(const Path& path, const Array& a, const Array& b) {
    if (a == b) return;
    if (!options_.values_only && a.dtype() != b.dtype())
      note(path, "{} in the first, {} in the second", to_string(a.dtype()), to_string(b.dtype()));
    if (a.shape() != b.shape())
      note(path, "shape {} in the first, {} in the second", to_string(a.shape()), to_string(b.shape()));
    if (a.cell() != b.cell()) return;
    // Text holds a float32 as its shortest digits, which are another double.
    const bool as_text = options_.values_only && a.dtype() != b.dtype() && has_nan(a.dtype()) && has_nan(b.dtype());
    const std::size_t common = std::min(a.size(), b.size());
    std::size_t count = 0;
    std::size_t first = 0;
    for (std::size_t i = 0; i < common; ++i) {
      if (same(a.item(i), b.item(i)) || (as_text && element_text(a, i) == element_text(b, i))) continue;
      if (count++ == 0) first = i;
    }
    if (count == 0) return;
    const auto shown = [&](const Array& array) {
      if (has_failed(array.item(first))) return std::string("failed (NaN)");
      return array.item(first).index() == 0 ? "missing" : element_text(array, first);
    };
    note(path, "{} of {} elements differ, first{}: {} and {}", count, common,
         element_name(a.is_scalar() ? "" : " at ", a.shape(), first), shown(a), shown(b));
  }

  const DiffOptions& options_;
};

}  // namespace

std::vector<Difference> diff(Pinned a, Pinned b, const DiffOptions& options) {
  const detail::DefaultFloats floats;
  Differ differ(options);
  differ.compare({}, std::move(a), std::move(b));
  return std::move(differ.found);
}

}  // namespace datafs
