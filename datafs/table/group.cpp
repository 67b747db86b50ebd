#include "datafs/table/group.hpp"

#include "datafs/table/detail/aggregator.hpp"

namespace datafs {

using namespace detail;

Table group(const Table& table, const GroupOptions& options) {
  Warnings warnings;
  Table grouped = aggregate_table(table, options, warnings).wide(options.reducers);
  warnings.report(options.warn);
  return grouped;
}

const std::vector<Reducer>& describe_reducers() {
  static const std::vector<Reducer> reducers = {"count", "mean", "sd", "sem", "min", "median", "max", "err"};
  return reducers;
}

Table describe(const Table& table, const std::vector<Reducer>& reducers, const std::vector<std::string>& columns) {
  Warnings warnings;
  Table described = aggregate_table(table, {{}, reducers, columns}, warnings).tall(reducers);
  warnings.report();
  return described;
}

void aggregate(const Dir& from, const Dir& to, const GroupOptions& options) {
  to.put({}, group(table(from), options).to_directory(), CopyOptions::overwrite_existing);
}

}  // namespace datafs
