#include "datafs/log/detail/parameter_record.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/schema.hpp"
#include "datafs/store/detail/transaction.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/scalars.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view parameter_key = "parameter";

using Settings = std::vector<std::pair<std::string, Array>>;

// It waits for no guard, since that would hold up a row. The guard's end rings the alarm.
void take_unless_edited(ValueNode& value, Pinned& out) {
  out.array = value.editing ? value.body.outline() : value.body.pin();
  if (value.editing) out.kind = Kind::none;
}

// Those in the log's directory and above it, each named by its path from there. They ring the alarm from now on.
std::vector<Pinned> watch_parameter_directories(const Dir& log) {
  Tree& tree = *Access::tree(log);
  std::vector<Pinned> found;
  transact(tree, [&](Transaction& txn) {
    found.clear();
    tree.parameter_alarm.names = parameter_directories();
    std::string up;
    for (DirNode* dir = &Access::node(log); dir != nullptr; dir = dir->parent, up += "../") {
      dir->alarm = &tree.parameter_alarm;
      for (const std::string_view name : parameter_directories()) {
        DirNode* parameters = as_dir(dir->find(name));
        if (parameters == nullptr || is_within(&Access::node(log), *parameters)) continue;
        found.push_back(txn.pin_with(*parameters, Pinned::all_levels, take_unless_edited));
        found.back().name.insert(0, up);
      }
    }
  });
  return found;
}

std::vector<Pinned> readable_scalars_in(const Pinned& dir) try { return scalars_in(dir); } catch (const Error&) {
  return {};  // a query of them says why
}

// A name such as `job_id` changes at every restart, and has no bearing on the rows.
Settings present_settings(const Dir& log) {
  Settings settings;
  for (const Pinned& dir : watch_parameter_directories(log)) {
    for (const Pinned& scalar : readable_scalars_in(dir)) {
      if (!is_bookkeeping_name(scalar.name)) settings.emplace_back(dir.name + '/' + scalar.name, scalar.array);
    }
  }
  return settings;
}

Meta setting_as_meta(const Array& scalar) {
  return std::visit(
      []<class T>(const T& x) -> Meta {
        if constexpr (Complex<T>) {
          return std::vector{x.real(), x.imag()};
        } else if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else {
          return x;
        }
      },
      scalar.item(0));
}

// A parameter may have been replaced by one of another type. Then the column gets one that holds both.
Array in_type_of_changes(const Dir& changes, const Array& value) {
  const Array before = changes.read("value");
  if (before.dtype() == value.dtype()) return value;
  const Array both = concatenate({before, value.reshaped({1})});
  if (both.dtype() != before.dtype())
    changes.put("value", Pinned::value("value", both.slice(0, before.rows())), CopyOptions::overwrite_existing);
  return both.slice(before.rows(), both.rows()).reshaped({});
}

}  // namespace

bool LogPosition::is_start() const {
  return std::ranges::all_of(rows, [](std::int64_t count) { return count == 0; });
}

ParameterChanges::ParameterChanges(Pinned table) {
  table.expand(1);
  const auto column = [&](const char* name) {
    const Pinned* found = table.find(name);
    if (found == nullptr) fail(Errc::damaged, "the record of a parameter's changes has no '{}'", name);
    return found->elements();
  };
  values = column("value");
  steps = View<std::int64_t>(column("step"));
  sizes = View<std::int64_t>(column("rows"));
  begun = View<std::int64_t>(column("begun"));
  if (steps.rows() != size() || sizes.shape() != steps.shape() || begun.size() != size())
    fail(Errc::damaged, "the columns of the record of a parameter's changes do not match");
}

std::string parameter_of_changes(const Meta& table) {
  return table[parameter_key].is<std::string>() ? table[parameter_key].as<std::string>() : "";
}

Array first_value_of(const Meta& stored) {
  if (stored.list().size() == 2) return std::complex(stored.list()[0].as<double>(), stored.list()[1].as<double>());
  return std::visit(
      []<class T>(const T& x) -> Array {
        if constexpr (Element<T>) {
          return x;
        } else {
          return Array::blank(DType::float64, 1).reshaped({});
        }
      },
      stored.variant());
}

bool are_same_setting(const Array& a, const Array& b) {
  if (a.dtype() == b.dtype() && a.item(0) == b.item(0)) return true;
  const Array both = concatenate({a.reshaped({1}), b.reshaped({1})});
  if (both.dtype() == DType::string) return both.item(0) == both.item(1);  // a gap is no empty text
  return element_text(both, 0) == element_text(both, 1);
}

ParameterRecord::ParameterRecord(const Dir& log, std::string lowest_level, bool has_rows)
    : log_(log), lowest_level_(std::move(lowest_level)), rings_(&Access::tree(log)->parameter_alarm.rings) {
  const DefaultFloats floats;
  read();
  if (!has_rows || !settings_.empty()) return;
  // These rows have no record. One is written only if it is needed, so that a rerun that adds nothing changes nothing.
  Meta inherited;
  transact(*Access::tree(log), [&](Transaction&) {
    if (auto entry = Access::tree(log)->inherited_parameters.extract(Access::node(log).id)) inherited = entry.mapped();
  });
  bool has_changed = false;
  for (const auto& [path, value] : present_settings(log)) {
    const Array first = inherited.contains(path) ? first_value_of(inherited[path]) : value;
    settings_[path] = {first, first};
    has_changed = has_changed || !are_same_setting(first, value);
  }
  lacks_first_values_ = !settings_.empty();
  if (has_changed) write_first_values();
}

void ParameterRecord::inherit(const Dir& log) {
  const Meta log_meta = log.meta();
  const Meta::List& levels = log_meta["log"]["levels"].list();
  if (levels.empty() || !levels.back().is<std::string>()) return;
  const Path lowest = levels.back().as<std::string>();
  if (!log.is_directory(lowest) || log.meta(lowest).contains(first_parameters_key)) return;
  Meta::Object values;
  for (const auto& [path, value] : present_settings(log)) values.emplace_back(path, setting_as_meta(value));
  transact(*Access::tree(log),
           [&](Transaction&) { Access::tree(log)->inherited_parameters[Access::node(log).id] = values; });
}

void ParameterRecord::read() {
  const Meta first_values = log_.meta(lowest_level_)[first_parameters_key];
  for (const auto& [path, stored] : first_values.items()) {
    const Array first = first_value_of(stored);
    settings_[path] = {first, first};
  }
  if (!log_.is_directory(parameter_changes_name)) return;
  for (const DirEntry& entry : log_.list(parameter_changes_name)) {
    const auto setting = settings_.find(parameter_of_changes(log_.meta(entry.path)));
    if (setting == settings_.end()) continue;
    const ParameterChanges changes(log_.pin(entry.path));
    if (changes.size() != 0) setting->second.latest = changes.values.slice(changes.size() - 1, changes.size());
    setting->second.changes = log_.open_dir(entry.path);
  }
}

void ParameterRecord::write_first_values() {
  Meta::Object values;
  for (const auto& [path, setting] : settings_) values.emplace_back(path, setting_as_meta(setting.first));
  if (values.empty()) {
    log_.remove_meta(lowest_level_, first_parameters_key);
  } else {
    log_.set_meta(lowest_level_, first_parameters_key, std::move(values));
  }
  lacks_first_values_ = false;
}

// The record comes before its row, so a crash between them leaves a change that no row has. The next one replaces it.
void ParameterRecord::catch_up(const LogPosition& here) {
  const DefaultFloats floats;
  const std::uint64_t rings = *rings_;
  if (here.is_start()) rewind(here);
  const Settings present = present_settings(log_);
  for (const auto& [path, value] : present) {
    if (settings_.try_emplace(path, Setting{value, value}).second) lacks_first_values_ = true;
  }
  if (lacks_first_values_) write_first_values();
  for (const auto& [path, value] : present) {
    Setting& setting = settings_.at(path);
    if (are_same_setting(setting.latest, value)) continue;
    take_back(setting, here, std::ranges::equal_to());
    if (!are_same_setting(setting.latest, value)) add_change(path, setting, value, here);
  }
  rings_seen_ = rings;
}

void ParameterRecord::add_change(const std::string& path, Setting& setting, const Array& value,
                                 const LogPosition& here) {
  if (!setting.changes) {
    std::size_t number = 0;
    while (log_.exists(Path(parameter_changes_name) / number)) ++number;
    Pinned table{.name = std::to_string(number)};
    table.set_meta(Meta::Object{{std::string(parameter_key), path}});
    const Shape counters = {here.step.size()};
    table.children = {Pinned::value("step", Array::blank(DType::int64, 0, counters)),
                      Pinned::value("rows", Array::blank(DType::int64, 0, counters)),
                      Pinned::value("begun", Array::blank(DType::int64, 0)),
                      Pinned::value("value", Array::blank(value.dtype(), 0))};
    Pinned all{.children = {table}};
    all.set_meta(Meta::Object{{"hidden", true}});
    log_.put(parameter_changes_name, std::move(all));
    setting.changes = log_.open_dir(Path(parameter_changes_name) / number);
  }
  const Array stored = in_type_of_changes(*setting.changes, value);
  setting.changes->append_row({{"step", here.step}, {"rows", here.rows}, {"begun", here.begun}, {"value", stored}});
  setting.latest = value;
}

void ParameterRecord::rewind(const LogPosition& here) {
  for (auto& [path, setting] : settings_) take_back(setting, here, std::ranges::greater_equal());
  if (here.is_start() && !settings_.empty()) {
    settings_.clear();
    write_first_values();
  }
  rings_seen_ = never;
}

template <class Order>
void ParameterRecord::take_back(Setting& setting, const LogPosition& here, Order is_dropped) {
  if (!setting.changes) return;
  const ParameterChanges changes(setting.changes->pin());
  std::size_t kept = changes.size();
  for (; kept > 0; --kept) {
    const std::span<const std::int64_t> rows = changes.rows(kept - 1);
    if (!is_dropped(std::vector(rows.begin(), rows.end()), here.rows)) break;
  }
  if (kept == changes.size()) return;
  setting.latest = kept == 0 ? setting.first : changes.values.slice(kept - 1, kept);
  if (kept != 0) {
    return setting.changes->set_all({{"step", changes.steps.slice(0, kept)},
                                     {"rows", changes.sizes.slice(0, kept)},
                                     {"begun", changes.begun.slice(0, kept)},
                                     {"value", changes.values.slice(0, kept)}});
  }
  log_.remove_all(std::exchange(setting.changes, std::nullopt)->path());
  if (log_.is_empty(parameter_changes_name)) log_.remove(parameter_changes_name);
}

}  // namespace datafs::detail
