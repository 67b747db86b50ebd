#include "datafs/table/detail/names.hpp"

#include "datafs/base/text.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

// Short enough to take a suffix.
std::string stem_of(std::string_view original) {
  const std::string legal = legal_name(original);
  return legal.size() + 16 > limits::name_bytes ? legal_name(legal + std::string(17, '_')) : legal;
}

}  // namespace

bool NameSet::is_free(const std::string& name, Kind kind) const {
  if (kinds_.contains(name)) return false;
  if (kind == Kind::value && any_npy_ && kinds_.contains(name + std::string(npy_suffix))) return false;
  if (!name.ends_with(npy_suffix)) return true;
  const auto stem = kinds_.find(name.substr(0, name.size() - npy_suffix.size()));
  return stem == kinds_.end() || stem->second != Kind::value;
}

Pinned& NameSet::add(Pinned& dir, Pinned child) {
  std::string name = legal_name(child.name);
  const bool is_own = name == child.name;
  bool repeated = false;  // so a table could not show it either
  for (std::size_t n = 1; !is_free(name, child.kind); ++n) {
    if (n == 1) repeated = is_own && kinds_.contains(name);
    name = fmt::format("{}~{}", stem_of(child.name), n);
  }
  if (name != child.name && !repeated) {
    child.expand(1);
    Meta meta = child.meta();
    meta.set(original_name_key, is_utf8(child.name) ? child.name : printable(child.name));
    child.set_meta(std::move(meta));
  }
  child.name = name;
  any_npy_ = any_npy_ || name.ends_with(npy_suffix);
  kinds_.emplace(std::move(name), child.kind);
  return dir.children.emplace_back(std::move(child));
}

std::string column_name(const Pinned& node) {
  const auto* original = std::get_if<std::string>(&node.meta()[original_name_key].variant());
  if (original == nullptr) return node.name;
  return node.name == legal_name(*original) || node.name.starts_with(stem_of(*original) + '~') ? *original : node.name;
}

}  // namespace datafs::detail
