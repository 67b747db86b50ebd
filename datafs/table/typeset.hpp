// Tables for a paper or a report. docs/papers.md has the rules.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs {

enum class Markup {
  markdown,  ///< A table as GitHub and pandoc read it.
  latex,     ///< A `tabular` that needs no package.
};

/// How a value and its error share a cell.
enum class Notation {
  parentheses,  ///< 1.234(5)
  plus_minus,   ///< 1.234 ± 0.005
};

struct TypesetOptions {
  Markup markup = Markup::markdown;
  /// By default Markdown has ±, and LaTeX has parentheses.
  std::optional<Notation> notation;
  /// Keeps all digits, and gives each error its own column.
  bool full = false;
};

std::string typeset(const Table& table, const TypesetOptions& options = {});

}  // namespace datafs
