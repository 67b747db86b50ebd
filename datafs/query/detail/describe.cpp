#include "datafs/query/detail/describe.hpp"

#include <algorithm>

#include "datafs/query/detail/advice.hpp"
#include "datafs/query/detail/pool.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

// Directory by directory, each let go of before the next is opened.
void describe_below(Pinned dir, const std::string& prefix, const std::function<void(Pinned)>& use) {
  dir.expand(1);
  for (Pinned& listed : dir.children) {
    Pinned child = std::move(listed);
    child.expand(1);
    if (is_hidden(child.meta())) continue;
    child.name = prefix + column_name(child);
    if (child.is_directory()) {
      const std::string below = child.name + '/';
      describe_below(std::move(child), below, use);
    } else if (child.kind == Kind::value) {
      use(std::move(child));
    }
  }
}

bool takes_one_path_whole(const Query& query) {
  const bool adds = !query.join.path.empty() || !query.calc.empty() || !query.with.empty() || !query.from_path.empty();
  const bool drops =
      !query.where.empty() || !query.columns.empty() || query.burn_in.rows != 0 || query.burn_in.automatic;
  return query.paths.size() == 1 && !adds && !drops && query.short_columns == ShortColumns::pad;
}

class Description {
 public:
  Description(Files& files, const Query& query, const StatsQuery& stats)
      : files_(files), query_(query), stats_(stats), advice_(stats), parts_{describe({}, stats.reducers)} {}

  Table result() {
    const bool is_whole = takes_one_path_whole(query_) && !any_is_of_runs(stats_.reducers);
    Pinned top = is_whole ? files_.open(query_.paths.front(), OpenAs::table) : Pinned{.kind = Kind::none};
    if (top.is_directory()) {
      describe_tree(std::move(top));
    } else {
      describe_paths();
    }
    doubts_.report([&](const std::string& message) { files_.warn(message); });
    advice_.report(files_, query_);
    return stack(parts_);
  }

 private:
  using Places = std::vector<std::pair<const Table*, std::size_t>>;

  void describe_tree(Pinned top) {
    std::size_t done = 0;
    describe_below(std::move(top), "", [&](Pinned value) {
      report_progress(query_, ++done, 0);
      if (!is_readable(value, files_)) return;
      check_not_hollow(value);
      const Table one = Table::of_values({query_.flatten ? flattened(value) : std::move(value)});
      advice_.look_at(one, {}, {});
      parts_.push_back(describe_with_doubts(one, {{}, stats_.reducers}, doubts_));
    });
  }

  // The tables hold no rows, but each keeps its file open. Past a few of them, partial results take their place.
  void describe_paths() {
    constexpr std::size_t most_held = 64;
    const bool of_runs = any_is_of_runs(stats_.reducers);
    TableReader reader(
        files_, query_,
        {.runs = query_.runs, .keeps_runs = advice_.is_looking(), .follows_runs = of_runs, .reduces = true});
    const GroupOptions options{{}, stats_.reducers, query_.columns};
    const auto needs_numbers = [](const Reducer& reducer) { return !reducer.result_type(DType::string); };
    bool merges = query_.paths.size() > most_held && std::ranges::all_of(stats_.reducers, can_merge) &&
                  std::ranges::any_of(stats_.reducers, needs_numbers);
    std::vector<Table> tables;
    PartialPool partials(options);
    for (std::size_t i = 0; i < query_.paths.size(); ++i) {
      const Table table = reader.read(i);
      advice_.look_at(table, {}, query_.columns);
      for (std::size_t c = 0; i == 0 && c < table.columns(); ++c)
        merges = merges && !is_complex(table.source(c).outline().dtype);
      if (merges) {
        partials.add(table);
      } else {
        tables.push_back(table);
      }
    }
    reader.finish();
    if (merges) return describe_merged(partials);
    describe_pooled(tables);
  }

  void describe_merged(PartialPool& partials) {
    const Table merged = partials.take();
    for (const std::string& column : partials.columns(files_)) {
      const Table wide = final_results(merged, {{}, stats_.reducers, {column}});
      const Shape cell = wide.column(0).cell();
      std::vector<std::string> names(count_of(cell));
      for (std::size_t i = 0; i < names.size(); ++i) names[i] = element_name(column, cell, i);
      Row tall = {{"name", names}};
      for (std::size_t r = 0; r < wide.columns(); ++r)
        tall.emplace_back(stats_.reducers[r].name(), wide.column(r).reshaped({names.size()}));
      parts_.emplace_back(tall);
    }
  }

  // Each column's rows from all the tables, one column at a time.
  void describe_pooled(const std::vector<Table>& tables) {
    std::vector<std::string> names;
    std::map<std::string, Places> places;
    for (const Table& table : tables) {
      for (const std::string& name : reduced_names(table, {{}, {}, query_.columns})) {
        if (places[name].empty()) names.push_back(name);
        places[name].emplace_back(&table, table.position(name));
      }
    }
    const Selector asked(query_.columns);
    for (const std::string& name : names) {
      const Table one = doing("stack the column", name, [&] { return pooled(name, places[name]); });
      const bool is_named = asked.names(name);
      if (!is_named && columns_to_reduce(one.select({name}), {{}, stats_.reducers}).empty()) {
        warn_if_text_in_some(name, places[name], tables);
        continue;
      }
      GroupOptions options{{}, stats_.reducers, {name}};
      options.runs = {one.names().back()};
      parts_.push_back(describe_with_doubts(one, options, doubts_));
    }
  }

  void warn_if_text_in_some(const std::string& name, const Places& places, const std::vector<Table>& tables) const {
    const auto is_text = [](const auto& place) {
      return place.first->source(place.second).outline().dtype == DType::string;
    };
    const auto text = std::ranges::find_if(places, is_text);
    if (text == places.end() || std::ranges::all_of(places, is_text)) return;
    files_.warn(fmt::format("'{}' is left out, because it is text in {}", name,
                            query_.paths[static_cast<std::size_t>(text->first - tables.data())]));
  }

  // The column, and then one that numbers its runs.
  Table pooled(const std::string& name, const Places& places) const {
    const bool of_runs = any_is_of_runs(stats_.reducers);
    std::vector<Array> rows;
    std::vector<std::uint32_t> run_of_row;
    std::uint32_t runs = 0;
    for (const auto& [table, c] : places) {
      rows.push_back(table->observations(c));
      if (!of_runs) continue;
      const Groups own = find_groups(*table, run_columns(*table, query_.runs));
      std::vector<std::uint32_t> numbers = own.all();
      numbers.resize(rows.back().rows());
      for (const std::uint32_t number : numbers) run_of_row.push_back(runs + number);
      runs += static_cast<std::uint32_t>(own.first_rows.size());
    }
    const Table one = Table::of_values({Pinned::value(name, concatenate(rows))});
    return one.with_column(unused_name(source_column, {&one, 1}), of_runs ? Array(std::move(run_of_row)) : Array(0));
  }

  Files& files_;
  const Query& query_;
  const StatsQuery& stats_;
  Advice advice_;
  Warnings doubts_;
  std::vector<Table> parts_;
};

}  // namespace

Table describe_columns(Files& files, const Query& query, const StatsQuery& stats) {
  return Description(files, query, stats).result();
}

}  // namespace datafs::detail
