// `Updater`: plain files, .npy files and sidecars.
#include "datafs/live/update.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/npy/header.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/live/edit.hpp"
#include "datafs/live/held_writes.hpp"
#include "datafs/live/log_table.hpp"
#include "datafs/live/steering.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs::detail {
namespace {

void replace_meta(const Dir& dir, const Path& path, const std::shared_ptr<const Meta>& meta) {
  const Meta wanted = meta ? *meta : Meta::Object();
  const Meta before = dir.meta(path);
  if (before == wanted) return;
  const bool keeps_log = path.empty() && holds_nested_log(dir);
  for (const auto& member : before.items()) {
    if (!keeps_log || member.first != log_key) dir.remove_meta(path, member.first);
  }
  for (const auto& [key, value] : wanted.items()) {
    if (!keeps_log || key != log_key) dir.set_meta(path, key, value);
  }
}

void put_in_order(const Dir& dir, std::vector<std::string> order) {
  std::erase_if(order, [&](const std::string& name) { return !dir.exists(name); });
  dir.reorder({}, order);
}

void check_integers_are_kept(const Array& written, DType dtype) {
  if (is_integer(written.dtype()) && has_nan(dtype) && !converted_exactly(written, dtype))
    fail(Errc::wrong_type, "its integers would be rounded in {}; if that is meant, write floats", to_string(dtype));
  if (const auto coarse = is_integer(dtype) ? first_coarse_float(written) : std::nullopt)
    fail(Errc::wrong_type, "{} may have been rounded; for {}, write integers", *coarse, to_string(dtype));
}

}  // namespace

std::optional<double> first_coarse_float(const Array& array) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> std::optional<double> {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr auto least = static_cast<T>(std::uint64_t{1} << std::numeric_limits<T>::digits);
      for (const T x : array.numbers<T>()) {
        if (is_finite(x) && std::abs(x) >= least) return x;
      }
    }
    return std::nullopt;
  });
}

Updater::Updater(std::function<void(const std::string&)> warn)
    : import_({.text = {.header = true}, .warn = std::move(warn)}) {}

std::optional<Form> Updater::find(const Dir& dir, std::string_view name) const {
  std::optional<Form> form = find_form(dir, name);
  if (!form || form->role != Form::Role::other) return form;
  const std::uint64_t id = dir.status().id;
  const std::lock_guard lock(mutex_);
  const auto awaited = awaited_.find(id);
  return awaited != awaited_.end() && awaited->second.entries.contains(std::string(name)) ? std::nullopt : form;
}

Form Updater::target(const Dir& dir, std::string_view name) const {
  if (const auto form = find(dir, name)) {
    if (form->end) fail(std::errc::permission_denied, "a table's first and last rows can only be read");
    if (form->role == Form::Role::layout && form->kind == Kind::directory)
      fail(std::errc::is_a_directory, "it is a directory");
    if (form->role == Form::Role::other && (!form->format->text || form->format->text == TextStyle::json)) {
      fail(std::errc::permission_denied, "the {} form of a node can only be read", form->format->extension);
    }
    return *form;
  }
  const bool is_npy = name.ends_with(npy_suffix) && name.size() > npy_suffix.size();
  Form form{Form::Role::layout, std::string(is_npy ? stem_of(name) : name), is_npy ? Kind::value : Kind::file};
  check_name(form.node);
  if (const Kind kind = kind_at(dir, form.node); kind != Kind::none) {
    fail(std::errc::file_exists, "there is a {} named '{}' already", to_string(kind), form.node);
  }
  return form;
}

// rsync reads each file that it is about to replace, so only the reader of text is taken for its editor.
void Updater::note_read(const Rendering& rendering) const {
  seen_.note_read(rendering.values, rendering.growth_id != 0 ? requester : 0);
}

bool Updater::hold(const Dir& dir, const Form& form, std::string_view content) const {
  return hold_write(dir, form.node, [&](const Dir& trial) {
    const Bytes bytes = Bytes::copy(content);
    const Updater of_trial([this](const std::string& message) { warn(message); });
    if (form.role == Form::Role::other) {
      of_trial.write_table(trial, form, bytes, true);
    } else if (form.kind == Kind::file) {
      trial.write_file(form.node, bytes.view());
    } else {
      of_trial.write_npy(trial, form.node, bytes);
    }
  });
}

void Updater::change_node(const Dir& dir, const std::string& name, const std::function<void()>& change) {
  for (const Change& made : with_history(dir, {name}, change)) note_write(dir, made.path);
}

void Updater::write(const Dir& dir, const Form& form, const Bytes& bytes) {
  if (form.role == Form::Role::sidecar) return write_sidecar(dir, bytes);
  if (hold(dir, form, bytes.view())) return;
  if (form.role == Form::Role::other) return change_node(dir, form.node, [&] { write_table(dir, form, bytes, true); });
  if (form.kind == Kind::file) {
    dir.write_file(form.node, bytes.view());
    note_write(dir, form.node);
  } else {
    change_node(dir, form.node, [&] { write_npy(dir, form.node, bytes); });
  }
  arrived(dir, form.node);
}

void Updater::check_start(const Dir& dir, const Form& form, std::string_view start,
                          const TextProgress& progress) const {
  if (form.role == Form::Role::layout && form.kind == Kind::value && start.size() >= 12 &&
      start.size() >= npy_header_size(start)) {
    if (const NpyType type = parse_npy_header(start).type; type.fields.empty()) type.dtype();
  }
  if (form.role != Form::Role::other || std::ranges::count(start, '"') % 2 != 0) return;
  if (const std::size_t whole = start.rfind('\n') + 1; whole != 0) {
    write_table(dir, form, Bytes::copy(start.substr(0, whole)), false, progress);
    return;
  }
  if (form.kind != Kind::value || form.format->text != TextStyle::bare || !dir.status(form.node).shape.empty()) return;
  try {
    write_table(dir, form, Bytes::adopt(std::string(start) + '0'), false);  // as after `-` or `1e`
  } catch (const Error&) {
    write_table(dir, form, Bytes::copy(start), false);
  }
}

void Updater::write_value(const Dir& dir, const std::string& name, const Pinned& before, const Array& written,
                          std::optional<std::size_t> version) const {
  const TableEdit edit(seen_, dir, {{name, before, written}}, written.rows(), version);
  if (const auto warning = edit.apply()) warn(*warning);
}

bool Updater::has_grown(const Dir& dir, const std::string& name) const {
  const Pinned value = dir.pin(name);
  const std::vector<std::size_t> lengths = seen_.of(value).lengths();
  return !lengths.empty() && lengths.front() < value.outline().rows();
}

void Updater::apply_entry(const Dir& dir, const SidecarEntry& entry) const {
  if (entry.kind == Kind::directory) return;
  replace_meta(dir, entry.name, entry.meta);
  if (entry.kind != Kind::value) return;
  const Pinned before = dir.pin(entry.name);
  if (entry.missing.empty() && gaps_of(before).empty()) return;
  Array listed = before.elements();
  // Rows that have come since the sidecar was read keep their marks.
  if (!listed.is_scalar() && !entry.outline.shape.empty())
    listed = listed.slice(0, std::max(entry.outline.rows(), entry.missing.within(listed.rows()).end()));
  const Array marked = apply_missing(listed.with_missing({}), entry.missing);
  if (marked.gaps() != listed.gaps()) write_value(dir, entry.name, before, marked, listed.rows());
}

void Updater::write_npy(const Dir& dir, const std::string& name, const Bytes& bytes) const {
  Pinned node = import_npy(memory_file(name + std::string(npy_suffix), bytes), import_);
  const auto load_all = [](const auto& self, Pinned& it) -> void {
    if (it.source) it.array = std::exchange(it.source, nullptr)->elements();
    for (Pinned& child : it.children) self(self, child);
  };
  load_all(load_all, node);
  if (!node.is_directory() && kind_at(dir, name) == Kind::value) {
    const Pinned before = dir.pin(name);
    check_integers_are_kept(node.array, before.outline().dtype);
    const RowMarks gaps = gaps_of(before);
    if (!gaps.empty()) node.array = converted_exactly(node.array, before.outline().dtype).value_or(node.array);
    write_value(dir, name, before, apply_missing(node.array, {.bits = gaps}).astype(before.outline().dtype));
  } else {
    dir.put(name, std::move(node), CopyOptions::overwrite_existing);
  }
}

void Updater::write_sidecar(const Dir& dir, const Bytes& bytes) {
  refuse_if_held(dir, "");
  Sidecar sidecar = parse_sidecar(bytes.view());
  replace_meta(dir, {}, sidecar.meta);
  Awaited awaited;
  for (SidecarEntry& entry : sidecar.entries) {
    const std::size_t position = awaited.order.size();
    awaited.order.push_back(entry.name);
    const bool present = kind_at(dir, entry.name) == entry.kind;
    if (present) {
      apply_entry(dir, entry);
      awaited.next_position = position + 1;
    }
    // Newer elements may follow, and will need their missing rows again.
    if (!present || !entry.missing.empty())
      awaited.entries.try_emplace(awaited.order.back(), position, std::move(entry));
  }
  put_in_order(dir, awaited.order);
  const std::uint64_t id = dir.status().id;
  const std::lock_guard lock(mutex_);
  awaited_.erase(id);
  if (!awaited.entries.empty()) awaited_.emplace(id, std::move(awaited));
}

void Updater::move(const Dir& from, const Form& source, const Dir& to, const std::string& new_name) {
  const Form wanted = target(to, new_name);
  const Pinned moved = from.pin(source.node);
  // Renaming over a value would end the simulation's handles on it, so a mere temporary is poured into it. So is any
  // value over one whose later rows must stay, or must line up with those of a log.
  const bool is_over_value = kind_at(to, wanted.node) == Kind::value && to.status(wanted.node).id != moved.id;
  const bool temporary = is_over_value && moved.meta().empty() && gaps_of(moved).empty() &&
                         to.status(wanted.node).dtype == moved.outline().dtype;
  const bool is_poured = temporary || (is_over_value && (has_grown(to, wanted.node) || LogTable::around(to, {})));
  if (wanted.role == Form::Role::layout && wanted.kind == source.kind && !is_poured) {
    from.rename(source.node, to.path() / wanted.node);
    note_write(to, wanted.node);
    return arrived(to, wanted.node);
  }
  StringSink sink;
  layout_content(moved)->write_to(sink);
  doing("write", (to.path() / new_name).string(), [&] { write(to, wanted, Bytes::adopt(std::move(sink.text))); });
  if (wanted.role == Form::Role::layout) to.last_write_time(wanted.node, moved.modified);
  from.remove(source.node);
}

void Updater::arrived(const Dir& dir, const std::string& name) {
  const std::uint64_t id = dir.status().id;
  std::unique_lock lock(mutex_);
  const auto found = awaited_.find(id);
  if (found == awaited_.end() || !found->second.entries.contains(name)) return;
  Awaited& awaited = found->second;
  const auto [position, entry] = std::move(awaited.entries.extract(name).mapped());
  const std::vector<std::string> order = position < awaited.next_position ? awaited.order : std::vector<std::string>();
  awaited.next_position = std::max(awaited.next_position, position + 1);
  if (awaited.entries.empty()) awaited_.erase(found);
  lock.unlock();
  if (kind_at(dir, name) == entry.kind) apply_entry(dir, entry);
  if (!order.empty()) put_in_order(dir, order);
}

}  // namespace datafs::detail
