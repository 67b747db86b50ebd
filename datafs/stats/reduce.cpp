// Running reducers over arrays.
#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/stats/detail/large_array.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/stats/reducer.hpp"

namespace datafs {

using detail::Builder;

namespace {

// Counted from the range's first row.
std::vector<std::size_t> starts_within(std::span<const std::size_t> run_starts, RowRange range) {
  std::vector<std::size_t> starts;
  for (auto start = std::ranges::upper_bound(run_starts, range.begin); start != run_starts.end() && *start < range.end;
       ++start)
    starts.push_back(*start - range.begin);
  return starts;
}

struct Finding {
  const detail::Caveat* caveat;
  std::size_t result;
  std::string figures;
};

}  // namespace

Array detail::column_of(const Array& array, std::size_t element) {
  if (array.cell().empty()) return array;
  const std::size_t step = array.cell_size();
  Builder column(array.dtype());
  visit(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (detail::Number<T>) column.reserve(array.rows());
    for (std::size_t i = element; i < array.size(); i += step) {
      if constexpr (detail::Number<T>) {
        column.push(array.numbers<T>()[i]);
      } else {
        column.push_text(array.text(i));
      }
    }
  });
  return column.pin().with_gaps(array.gaps());
}

DType detail::checked_result_type(const Reducer& reducer, DType input) {
  const auto result = reducer.result_type(input);
  if (!result) fail(Errc::wrong_type, "{} does not apply to {}", reducer.name(), to_string(input));
  return *result;
}

void detail::check_weights(const Array& values, const Array& weights) {
  if (!is_real(weights.dtype()) || !weights.cell().empty())
    fail(Errc::wrong_type, "a weight must be one real number for each row");
  const View<double> all(converted_in_parts(weights, DType::float64));
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (all[row] < 0 || is_infinite(all[row])) fail(std::errc::invalid_argument, "a row has the weight {}", all[row]);
    if (is_gap(all[row]) && !values.is_missing(row))
      fail(std::errc::invalid_argument, "a row has a value but no weight; Query::where can drop such rows");
  }
}

void detail::find_caveats(Sample& sample, std::span<const Reducer> reducers,
                          const std::function<void(const Caveat&, std::string)>& found) {
  const auto caveat_of = [](const Reducer& reducer) { return reducer.definition().caveat; };
  for (std::size_t r = 0; r < reducers.size(); ++r) {
    const Caveat* caveat = caveat_of(reducers[r]);
    if (caveat == nullptr || std::ranges::count(reducers.first(r), caveat, caveat_of) != 0) continue;
    if (sample.moments().has_failed() && count_failed(sample.all()) != 0) return;
    if (std::string figures = caveat->find(sample.of_steps()); !figures.empty()) found(*caveat, std::move(figures));
  }
}

std::vector<Array> detail::reduce_ranges(const Array& array, std::span<const RowRange> ranges,
                                         std::span<const Reducer> reducers, const ReduceContext& context) {
  const detail::DefaultFloats floats;
  const auto builders = [&] {
    std::vector<Builder> made;
    for (const Reducer& reducer : reducers) made.emplace_back(checked_result_type(reducer, array.dtype()));
    return made;
  };
  // Each task takes a run of results, so that many small ones share the threads as well as one large one does.
  const std::size_t results = ranges.size() * array.cell_size();
  const std::size_t tasks = std::min(results, std::clamp<std::size_t>(array.size() >> 18, 1, 64));
  std::vector<std::vector<Builder>> parts(tasks);
  std::vector<std::vector<Finding>> findings(tasks);
  parallel_for(tasks, [&](std::size_t task) {
    parts[task] = builders();
    for (std::size_t i = results * task / tasks; i < results * (task + 1) / tasks; ++i) {
      const RowRange range = ranges[i / array.cell_size()];
      Sample sample(column_of(array.slice(range.begin, range.end), i % array.cell_size()),
                    starts_within(context.run_starts, range),
                    context.weights ? std::optional(context.weights->slice(range.begin, range.end)) : std::nullopt);
      if (context.steps) sample.take_steps_together(context.steps->slice(range.begin, range.end));
      for (std::size_t r = 0; r < reducers.size(); ++r) parts[task][r].push_item(sample.reduce(reducers[r]));
      if (context.warnings == nullptr) continue;
      find_caveats(sample, reducers, [&](const Caveat& caveat, std::string figures) {
        findings[task].push_back({&caveat, i, std::move(figures)});
      });
    }
  });
  for (const std::vector<Finding>& of_task : findings) {
    for (const Finding& it : of_task) {
      context.warnings->add(*it.caveat, [&] {
        return fmt::format("{} ({})", context.name(it.result / array.cell_size(), it.result % array.cell_size()),
                           it.figures);
      });
    }
  }
  Shape shape = array.cell();
  shape.insert(shape.begin(), ranges.size());
  std::vector<Array> reduced;
  for (Builder& whole : builders()) {
    for (const auto& part : parts) whole.append(part[reduced.size()].pin());
    reduced.push_back(whole.pin().reshaped(shape));
  }
  return reduced;
}

Array reduce(const Array& array, const Reducer& reducer) {
  const RowRange all{0, array.rows()};
  detail::Warnings warnings;
  const auto name = [&](std::size_t /*range*/, std::size_t element) {
    return array.cell().empty() ? "the array" : fmt::format("element {}", element);
  };
  const Array reduced = detail::reduce_ranges(array, {&all, 1}, {&reducer, 1}, {{}, &warnings, name}).front();
  warnings.report();
  return reduced.reshaped(array.cell());
}

Summary summarize(const Array& array) {
  const detail::DefaultFloats floats;
  if (!is_real(array.dtype())) detail::fail(Errc::wrong_type, "cannot summarize {}", to_string(array.dtype()));
  detail::Sample sample(array.reshaped({array.size()}));
  const auto number = [&](const char* name) { return std::get<double>(sample.reduce(name)); };
  return {sample.count(), number("mean"), number("sd"), number("sem")};
}

}  // namespace datafs
