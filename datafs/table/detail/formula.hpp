// An expression as steps, each of which uses only earlier ones.
#pragma once

#include <functional>

#include "datafs/table/detail/cell_slice.hpp"

namespace datafs::detail {

struct FormulaStep {
  enum class Kind {
    constant,
    column,
    function,     ///< Of elements; operators too.
    along_rows,   ///< A function such as `diff`.
    subscript,    ///< Part of each row's cell.
    row_reducer,  ///< Of a slice, within each row.
    reducer,      ///< Of all the rows and elements.
  };

  Kind kind = Kind::constant;
  std::string name;
  std::vector<std::size_t> arguments;
  Array value;
  std::vector<Subscript> subscripts;
  /// Whether its cells come from a slice such as `pos[:,0]`.
  bool is_slice = false;
};

struct Formula {
  /// The last gives the result.
  std::vector<FormulaStep> steps;
  std::string text;

  std::size_t last() const { return steps.size() - 1; }
  /// `top` and the steps that it needs, in order. It does not look into those at which it `stops`.
  std::vector<std::size_t> below(std::size_t top, const std::function<bool(const FormulaStep&)>& stops = {}) const;
  /// The columns that those steps name, each once.
  std::vector<std::string> columns(std::size_t top, const std::function<bool(const FormulaStep&)>& stops = {}) const;
};

inline bool is_reducer(const FormulaStep& step) { return step.kind == FormulaStep::Kind::reducer; }

/// Whether it is `at_max` or `at_min`, the reducers that take two arguments.
inline bool picks_a_row(std::string_view name) { return name == "at_max" || name == "at_min"; }

/// `is_column` settles whether `a/b` divides, and whether `pi` is a number.
Formula parse_formula(std::string_view text, const std::function<bool(const std::string&)>& is_column);

}  // namespace datafs::detail
