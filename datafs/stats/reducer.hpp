#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "datafs/store/convert.hpp"

namespace datafs {

namespace detail {

class Sample;
struct Caveat;
struct Moments;

struct ReducerDefinition {
  std::optional<DType> (*result_type)(DType);
  std::function<Item(Sample&)> reduce;
  double (*from_moments)(const Moments&) = nullptr;  // if, of real numbers, it needs only those
  bool merges_itself = false;      // whether the result of all the rows is that of the results of their parts
  std::optional<double> quantile;  // the fraction, if it is one
  bool of_runs = false;            // whether it needs to know where one run ends and the next begins
  const Caveat* caveat = nullptr;
  /// Whether `reduce` gets rows of which some have failed. If not, its result has failed too.
  bool takes_failed = false;
  /// What it is of rows that have weights. Without this, they do not change it.
  std::function<Item(Sample&)> weighted;
  std::string_view built_in;  // the name that it has in the library, whatever it is called now
};

}  // namespace detail

/// Turns rows into one row, cell by cell, skipping what is missing. What is made of a stat that was set to NaN is NaN.
/// docs/tables.md defines the built-in ones.
///
/// They accumulate in double. Complex numbers take those that need no order, except `skew` and `kurtosis`. `mode` is
/// the least of the commonest values. With weights w, (Σw)²/Σw² stands in place of n.
class Reducer {
 public:
  /// Gets the values that are present, in row order.
  using Function = std::function<double(std::span<const double>)>;

  /// A built-in or registered reducer. Throws `std::errc::invalid_argument` if there is none of that name.
  Reducer(std::string_view name);
  Reducer(const char* name) : Reducer(std::string_view(name)) {}
  Reducer(const std::string& name) : Reducer(std::string_view(name)) {}
  /// Your own. It may be called from several threads at once, and is not called for no values: those give NaN.
  Reducer(std::string name, Function function);

  const std::string& name() const { return name_; }
  /// The same under another name, which is also that of the column it makes.
  Reducer named(std::string name) const;
  /// The type that it makes of `input`, or nothing if it does not apply.
  std::optional<DType> result_type(DType input) const { return definition_.result_type(input); }

  // For the library's own reducers.
  Reducer(detail::ReducerDefinition definition, std::string name);
  const detail::ReducerDefinition& definition() const { return definition_; }

 private:
  std::string name_;
  detail::ReducerDefinition definition_;
};

/// The mean of the last `n` values, named "mean_lastN". That name finds it too.
Reducer mean_last(std::size_t n);
/// The position, from 0, of the first row whose value meets the condition; NaN if none does.
Reducer first_row(std::function<bool(double)> condition, std::string name = "first_row");
/// How many values in a row, counting back from the last, meet the condition.
Reducer streak(std::function<bool(double)> condition, std::string name = "streak");

/// Makes `reducer` known by its name throughout the program. Throws `Errc::bad_name` for a built-in name.
void register_reducer(const Reducer& reducer);
/// The built-in and the registered ones.
std::vector<std::string> reducer_names();
/// mean, sd, sem, count and err.
const std::vector<Reducer>& default_reducers();

/// Reduces along dimension 0; the result has the shape of one cell. The rows are taken for one run.
Array reduce(const Array& array, const Reducer& reducer);

/// `sd` divides by n − 1. What is undefined is NaN.
struct Summary {
  std::size_t count = 0;
  double mean = 0;
  double sd = 0;
  double sem = 0;
};

/// Of all the elements that are present, taken together.
Summary summarize(const Array& array);

}  // namespace datafs
