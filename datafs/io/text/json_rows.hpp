// JSON objects, one for each row, becoming a directory of columns.
#pragma once

#include <unordered_map>

#include "datafs/io/text/context.hpp"
#include "datafs/io/text/json_scanner.hpp"

namespace datafs::detail {

/// Some rows that follow each other. A key within an object is named `outer/inner`.
class JsonRows {
 public:
  /// Takes an object. If that throws, `abandon` must follow.
  void add(JsonScanner& scanner);
  /// Forgets the row that was being added.
  void abandon();
  std::size_t rows() const { return rows_; }

  /// The rows of all the parts in turn.
  static Pinned directory(const TextContext& context, std::span<const JsonRows> parts);

 private:
  struct Cell {
    std::size_t row;
    std::string_view text;
  };
  struct Column {
    std::string name;
    std::vector<Cell> cells;
  };
  // A key that came at some place in the last row, and most likely comes there again.
  struct Seen {
    std::string_view key;
    std::size_t parent;
    std::size_t column;
  };
  static constexpr std::size_t top = static_cast<std::size_t>(-1);

  void add_members(JsonScanner& scanner, std::size_t parent);
  std::size_t column_of(std::string_view key, std::size_t parent);

  std::vector<Column> columns_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::vector<Seen> seen_;
  std::size_t place_ = 0;
  std::size_t rows_ = 0;
  std::string_view repeated_key_;
};

/// Warns that a column whose values differ in kind is text.
void warn_of_odd_value(const TextContext& context, const std::string& name, std::string_view odd);

}  // namespace datafs::detail
