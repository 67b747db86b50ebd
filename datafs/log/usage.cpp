#include "datafs/log/usage.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/table/detail/names.hpp"

namespace datafs {
namespace {

using Nanoseconds = std::chrono::nanoseconds;

constexpr std::string_view usage_key = "profile";
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

void add(OpUsage& total, const OpUsage& more) {
  total.count += more.count;
  total.seconds += more.seconds;
  total.bytes += more.bytes;
  total.flops += more.flops;
}

void add_by_name(std::vector<OpUsage>& totals, const std::vector<OpUsage>& more) {
  std::unordered_map<std::string, std::size_t> positions;
  for (const OpUsage& op : totals) positions.emplace(op.name, positions.size());
  for (const OpUsage& op : more) {
    const auto [found, added] = positions.emplace(op.name, totals.size());
    add(added ? totals.emplace_back(OpUsage{op.name}) : totals[found->second], op);
  }
}

// Leaves out the remotes of `one`.
void merge_one(Usage& all, const Usage& one) {
  const bool own = all.identity == one.identity || (all.identity.empty() && all.ops.empty());
  const auto known = std::ranges::find(all.remotes, one.identity, &Usage::identity);
  Usage& total = own ? all : known != all.remotes.end() ? *known : all.remotes.emplace_back();
  total.identity = one.identity;
  total.start = total.start == Time() ? one.start
                : one.start == Time() ? total.start
                                      : std::min(total.start, one.start);
  total.end = std::max(total.end, one.end);
  total.seconds += one.seconds;
  add_by_name(total.ops, one.ops);
  add_by_name(total.stacks, one.stacks);
}

double per(double amount, double seconds) { return seconds > 0 ? amount / seconds : nan; }

// `walls` has each row's wall time.
Table rates_table(const std::string& key, const std::vector<OpUsage>& rows, const std::vector<double>& walls) {
  std::vector<Pinned> columns;
  const auto add_column = [&](const std::string& name, const auto& of, const Meta::Object& meta = {}) {
    std::vector<decltype(of(rows.front(), 0.0))> values;
    values.reserve(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) values.push_back(of(rows[i], walls[i]));
    columns.emplace_back(Pinned::value(name, std::move(values))).set_meta(meta);
  };
  add_column(key, [](const OpUsage& op, double) { return op.name; });
  add_column("count", [](const OpUsage& op, double) { return op.count; });
  add_column("seconds", [](const OpUsage& op, double) { return op.seconds; });
  add_column("bytes", [](const OpUsage& op, double) { return op.bytes; });
  add_column("flops", [](const OpUsage& op, double) { return op.flops; });
  for (const bool wall : {false, true}) {
    const std::string prefix = wall ? "per_wall_second/" : "per_op_second/";
    const Meta::Object unplotted = {{"plot", false}};
    add_column(
        prefix + "count",
        [=](const OpUsage& op, double w) { return per(static_cast<double>(op.count), wall ? w : op.seconds); },
        unplotted);
    add_column(
        prefix + "bytes", [=](const OpUsage& op, double w) { return per(op.bytes, wall ? w : op.seconds); }, unplotted);
    add_column(
        prefix + "flops", [=](const OpUsage& op, double w) { return per(op.flops, wall ? w : op.seconds); }, unplotted);
  }
  add_column("utilisation", [](const OpUsage& op, double w) { return op.count != 0 ? per(op.seconds, w) : nan; });
  return Table::of_values(std::move(columns));
}

std::vector<OpUsage> read_ops(const Pinned& dir, const std::string& name, const std::string& key) {
  const Pinned* found = dir.find(name);
  if (found == nullptr) return {};
  const Table rows = table(*found).loaded();
  const auto names = rows.column<std::string>(key);
  const auto count = rows.column<std::int64_t>("count");
  const auto seconds = rows.column<double>("seconds");
  const auto bytes = rows.column<double>("bytes");
  const auto flops = rows.column<double>("flops");
  std::vector<OpUsage> ops;
  ops.reserve(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i)
    ops.push_back({std::string(names[i]), count[i], seconds[i], bytes[i], flops[i]});
  return ops;
}

}  // namespace

void Usage::merge(const Usage& other) {
  if (&other == this) return merge(Usage(other));
  if (!other.identity.empty() || !other.ops.empty()) merge_one(*this, other);
  for (const Usage& remote : other.remotes) merge_one(*this, remote);
}

double Usage::wall_seconds() const { return std::chrono::duration<double>(end - start).count(); }
double Usage::utilisation() const { return ops.empty() ? nan : per(seconds, wall_seconds()); }

Table Usage::op_table() const { return rates_table("op", ops, std::vector(ops.size(), wall_seconds())); }
Table Usage::stack_table() const { return rates_table("stack", stacks, std::vector(stacks.size(), wall_seconds())); }

Table Usage::summary() const {
  std::vector<OpUsage> rows;
  std::vector<double> walls;
  const auto add_row = [&](const Usage& one) {
    OpUsage& total = rows.emplace_back(OpUsage{one.identity});
    for (const OpUsage& op : one.ops) add(total, op);
    total.seconds = one.seconds;
    walls.push_back(one.wall_seconds());
  };
  add_row(*this);
  std::ranges::for_each(remotes, add_row);
  return rates_table("identity", rows, walls).with_column("wall_seconds", walls);
}

Pinned Usage::to_directory() const {
  Pinned dir;
  const auto count = [](Time time) { return std::chrono::duration_cast<Nanoseconds>(time.time_since_epoch()).count(); };
  dir.set_meta(Meta::Object{
      {std::string(usage_key),
       Meta::Object{{"identity", identity}, {"start", count(start)}, {"end", count(end)}, {"seconds", seconds}}}});
  dir.children.emplace_back(summary().to_directory()).name = "summary";
  dir.children.emplace_back(op_table().to_directory()).name = "ops";
  if (!stacks.empty()) dir.children.emplace_back(stack_table().to_directory()).name = "stacks";
  if (remotes.empty()) return dir;
  Pinned& others = dir.children.emplace_back(Pinned{.name = "remotes"});
  detail::NameSet names;
  for (const Usage& remote : remotes) {
    Pinned one = remote.to_directory();
    one.name = remote.identity;
    names.add(others, std::move(one));
  }
  return dir;
}

Usage Usage::from_directory(Pinned dir) {
  return detail::doing("read the profile", dir.name, [&] {
    dir.expand();
    const Meta& meta = dir.meta()[usage_key];
    if (!meta.contains("identity")) detail::fail(Errc::malformed, "it holds none");
    const auto time = [&](const char* key) {
      return Time(std::chrono::duration_cast<Time::duration>(Nanoseconds(meta[key].as<std::int64_t>())));
    };
    Usage usage{meta["identity"].as<std::string>(),
                time("start"),
                time("end"),
                meta["seconds"].as<double>(),
                read_ops(dir, "ops", "op"),
                read_ops(dir, "stacks", "stack")};
    if (const Pinned* others = dir.find("remotes")) {
      for (const Pinned& remote : others->children) usage.merge(from_directory(remote));
    }
    return usage;
  });
}

}  // namespace datafs
