// Using a few children of a very large directory without listing it.
#pragma once

#include <optional>

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// The source of a directory that may turn out to be very large.
class OpenableSource : public Source {
 public:
  /// It checks as much as `listing`. In place of very many children it gives a `SearchableSource`.
  virtual Pinned opened() const = 0;
};

class SearchableSource : public Source {
 public:
  /// As `listing` has it. Nothing if only that can tell, or if that has become the cheaper way.
  virtual std::optional<Pinned> child(std::string_view name) const = 0;
};

/// Lists a directory, unless it can be searched. It has its metadata in either case.
void open_directory(Pinned& dir);
/// Gives the child of a directory that can be searched for it. Otherwise it lists the directory, and gives nothing.
std::optional<Pinned> search_or_list(Pinned& dir, std::string_view name);
bool is_searchable(const Pinned& dir);

}  // namespace datafs::detail
