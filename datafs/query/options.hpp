// The one table of options, from which the program, the page and Python take theirs.
#pragma once

#include <map>

#include "datafs/query/compare.hpp"
#include "datafs/query/query.hpp"

namespace datafs {

/// The names in a list such as "T, pos[0,1]". Commas within brackets or backticks do not divide it. Within backticks
/// blanks are kept, and two backticks stand for one. Throws `std::errc::invalid_argument` if a name is left out.
std::vector<std::string> split_names(std::string_view list);
/// `name` as it is written in such a list.
std::string quote_name(const std::string& name);
/// `name` as a list or an expression takes it, whatever it has in it.
std::string in_backticks(const std::string& name);

/// For each option that was given, by its name, the text of each use.
using OptionTexts = std::map<std::string, std::vector<std::string>>;

/// What one option was given. Its readers throw `std::errc::invalid_argument`, and name the option as `--name`.
struct OptionValue {
  std::string name;
  /// At least one.
  std::vector<std::string> texts;

  /// Of its last use.
  const std::string& text() const { return texts.back(); }
  /// Of all its uses.
  std::vector<std::string> names() const;
  std::size_t count() const;
  /// Any finite number.
  double number() const;
  /// The position of its text among `choices`.
  std::size_t choice(const std::vector<std::string>& choices) const;
  /// Throws "--name takes WANTED, not 'text'".
  [[noreturn]] void refuse(std::string_view wanted) const;
};

/// All that options can say.
struct ParsedOptions {
  LoadOptions load;
  Query query;
  CompareQuery compare;
  StatsQuery stats;
  PlotOptions plot;
  FitOptions fit;
};

struct QueryOption {
  /// What takes it.
  enum class Group {
    reading,   ///< Whatever reads files.
    table,     ///< Whatever makes a table of them.
    grouping,  ///< `stats` and `plot`.
    compare,
    stats,
    plot,
    fit,  ///< `fit` and `plot`.
  };
  /// What its text is, for a language that has values other than text.
  enum class Form {
    flag,  ///< It has none.
    one,
    many,      ///< Each use adds one.
    names,     ///< As for `split_names`.
    formulas,  ///< Each use is `NAME=EXPR`.
    numbers,   ///< A list of `NAME=NUMBER`.
    range,     ///< `LOW:HIGH`
  };

  /// Such as "burn-in".
  std::string name;
  Group group;
  Form form;
  /// What the help calls its text.
  std::string placeholder;
  std::string help;
  void (*apply)(ParsedOptions& to, const OptionValue& value);
};

const std::vector<QueryOption>& query_options();

/// Applies those of `given` that are in the table, and passes over the others. Throws as `OptionValue` does.
ParsedOptions parse_options(const OptionTexts& given);

}  // namespace datafs
