// Writing over values that the program may have added rows to since they were read.
#pragma once

#include "datafs/live/versions.hpp"
#include "datafs/store/detail/replace_rows.hpp"

namespace datafs::detail {

/// A table or value as it was written, in place of the version that its writer has read. Later rows stay.
class TableEdit {
 public:
  struct Column {
    Path path;
    /// The value that is there, pinned.
    Pinned before;
    /// Nothing if the column is left out. Otherwise it has the value's type.
    std::optional<Array> written;
  };

  /// `columns` are all that `dir` has of the table, and `rows` rows were written. `version` is the length of the
  /// version that was edited, if the caller knows it. Otherwise the rows must tell, and it throws if they cannot.
  TableEdit(SeenVersions& seen, Dir dir, std::vector<Column> columns, std::size_t rows,
            std::optional<std::size_t> version = std::nullopt);

  /// Whether it leaves out a column that has got rows since that version.
  bool drops_later_rows() const;
  /// The highest id of a column of that version, if the program has added columns since.
  std::optional<std::uint64_t> newest_seen() const;
  /// One commit. Returns a warning if it leaves aggregates of a log out of date.
  [[nodiscard]] std::optional<std::string> apply() const;

 private:
  std::optional<std::size_t> find_version() const;
  bool is_in_version(const Column& column) const;
  RowReplacement replacement_of(const Column& column, const Array& written) const;

  SeenVersions& seen_;
  Dir dir_;
  std::vector<Column> columns_;
  std::size_t rows_;
  std::optional<std::size_t> version_;  // none if it is no edit, and replaces all
};

}  // namespace datafs::detail
