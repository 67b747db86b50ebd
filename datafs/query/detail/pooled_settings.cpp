#include "datafs/query/detail/pooled_settings.hpp"

namespace datafs::detail {

void PooledSettings::add(const PathSettings& path) {
  ++paths_;
  for (const auto* settings : {&path.numbers, &path.texts}) {
    for (const auto& [name, value] : *settings) {
      if (first_.try_emplace({path.group, name}, value).first->second != value)
        differing_ = union_of(std::move(differing_), {name});
    }
  }
  for (const auto& [name, value] : path.texts) texts_[name].insert(value);
}

Names PooledSettings::names() const {
  Names names = differing_;
  std::erase_if(names,
                [&](const std::string& name) { return texts_.contains(name) && texts_.at(name).size() == paths_; });
  return names;
}

}  // namespace datafs::detail
