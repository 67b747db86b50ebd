#include "datafs/live/forms.hpp"

#include <charconv>

#include "datafs/base/hash.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/live/growing.hpp"
#include "datafs/plot/detail/hints.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

class ScratchContent final : public Content {
 public:
  explicit ScratchContent(Reader reader) : reader_(std::move(reader)) {}
  std::uint64_t size() const override { return reader_.size(); }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    scratch.resize(std::min<std::uint64_t>(most, size() - offset));
    reader_.read(offset, scratch);
    return scratch;
  }

 private:
  Reader reader_;
};

void summarize(const Pinned& node, Rendering& rendering) {
  rendering.state = mix(mix(rendering.state, node.id), node.generation);
  rendering.state = mix(rendering.state, node.is_directory() ? 0 : node.outline().rows());
  rendering.modified = std::max(rendering.modified, node.modified);
  if (node.kind == Kind::value) rendering.values.push_back({node.id, node.rewritten, node.outline().rows()});
  for (const Pinned& child : node.children) summarize(child, rendering);
}

bool has_form(const Format& format, Kind kind) {
  return format.is_written() && format.extension != npy_suffix && (kind == Kind::directory || kind == Kind::value);
}

std::size_t levels_shown(const Form& form) {
  switch (form.role) {
    case Form::Role::layout: return 0;
    case Form::Role::sidecar: return 1;
    case Form::Role::other: break;
  }
  return Pinned::all_levels;
}

bool is_of_fields(const Form& form) { return form.format != nullptr && holds_fields(form.format->extension); }

// Starts `rendering` afresh, with the state and time of what it pins.
Pinned pin_for(const Dir& dir, const Form& form, Rendering& rendering) {
  Pinned pinned = dir.pin(form.node, is_of_fields(form) ? 0 : levels_shown(form));
  if (pinned.kind != form.kind) fail(std::errc::no_such_file_or_directory, "it has just been replaced");
  rendering = {.node_id = pinned.id};
  if (is_of_fields(form)) pinned = pin_fields(dir, form.node);
  const bool is_plot = form.format != nullptr && form.format->extension == ".svg";
  if (is_plot && pinned.is_directory()) {
    const Path above = form.node.empty() ? ".." : ".";
    inherit_hints(pinned, dir.meta(above));
    rendering.state = dir.status(above).generation;
  }
  if (is_plot) {
    inherit_grid_in_store(pinned, dir);
    for (const std::string_view key : grid_keys)
      rendering.state = mix(rendering.state, std::hash<std::string>()(to_json(pinned.meta()[key])));
  }
  summarize(pinned, rendering);
  if (is_plot || is_of_fields(form) || form.end || form.role == Form::Role::sidecar) rendering.values = {};
  rendering.version = rendering.state;
  return pinned;
}

std::optional<Form::End> end_named(std::string_view word) {
  constexpr std::size_t usual_rows = 10, most_rows = 100000;
  if (word == "last") return Form::End{true, 1, true};
  Form::End end{word.starts_with("tail"), usual_rows};
  if (!end.is_tail && !word.starts_with("head")) return std::nullopt;
  word.remove_prefix(std::string_view("head").size());
  const bool is_number = word.empty() || std::from_chars(word.begin(), word.end(), end.rows).ptr == word.end();
  return is_number && word.size() <= std::to_string(most_rows).size() && end.rows <= most_rows ? std::optional(end)
                                                                                               : std::nullopt;
}

std::optional<Form::End> row_named(std::string_view word) {
  if (word == "last") return Form::End{.is_tail = true};
  std::size_t row = 0;
  std::from_chars(word.begin(), word.end(), row);
  return word == std::to_string(row) ? std::optional(Form::End{.row = row}) : std::nullopt;
}

ContentPtr content_of_fields(const Form& form, const Pinned& node) {
  const bool is_list = form.format->extension == ".pvd";
  const FieldSeries series(node, is_list || form.end);
  if (is_list) return content_of({Bytes::adopt(pvd_text(series, form.node))});
  if (!form.end) return vti_content(series.image());
  return vti_content(series.image(form.end->row.value_or(std::max<std::size_t>(series.rows().value_or(0), 1) - 1)));
}

Table as_matrix(const Table& row) {
  if (row.rows() == 0 || row.column(0).empty()) return {};
  const Array cell = row.column(0);
  const std::size_t width = cell.cell().empty() ? 1 : cell.cell().back();
  return Table({{row.source(0).name, cell.reshaped({cell.size() / width, width})}});
}

ContentPtr text_of_end(const Form& form, const Pinned& node) {
  const Table whole = table(node);
  const Form::End end = form.end.value_or(Form::End());
  const std::size_t begin = end.is_tail ? whole.rows() - std::min(end.rows, whole.rows()) : 0;
  const Table part = whole.slice(begin, begin + end.rows);
  StringSink sink;
  write_text(end.is_matrix ? as_matrix(part) : part, {form.format->text.value_or(TextStyle::tsv)}, sink);
  return content_of({Bytes::adopt(std::move(sink.text))});
}

ContentPtr make_content(const Form& form, const Pinned& node) {
  if (form.role != Form::Role::other) return layout_content(node);
  try {
    if (is_of_fields(form)) return content_of_fields(form, node);
    if (form.end) return text_of_end(form, node);
    return std::make_shared<ScratchContent>(write_to_scratch(*form.format, node).file()->open());
  } catch (const Error& error) {
    // A writer that lacks a column must not pass for a file that is not there.
    const bool lacks_something = error.code() == std::errc::no_such_file_or_directory;
    throw Error(lacks_something ? Errc::unsupported : error.code(), "show", node.name + form.format->extension,
                error.action().empty() ? error.reason() : error.what());
  }
}

std::optional<std::uint64_t> size_without_making(const Form& form, const Pinned& node) {
  if (form.role == Form::Role::layout) return layout_size(node);
  if (form.role == Form::Role::other && is_zip_name(form.format->extension)) return stored_zip_size(as_directory(node));
  return std::nullopt;
}

// A listing asks only for sizes, so the bytes are made when the file is opened, unless only they can tell the size.
void render_whole(const Form& form, Pinned node, Rendering& rendering) {
  if (const auto size = size_without_making(form, node)) {
    rendering.size = *size;
    rendering.open = [form, node = std::move(node)] { return make_content(form, node); };
  } else {
    const ContentPtr content = make_content(form, node);
    rendering.size = content->size();
    rendering.open = [content] { return content; };
  }
}

}  // namespace

std::optional<Form> find_form(const Dir& dir, std::string_view name) {
  if (name == sidecar_name) return Form{Form::Role::sidecar, "", Kind::directory};
  if (const Kind kind = kind_at(dir, name); kind == Kind::directory || kind == Kind::file) {
    return Form{Form::Role::layout, std::string(name), kind};
  }
  const Format* format = find_format(name);
  const std::string stem(stem_of(name));
  if (format == nullptr || !name.ends_with(format->extension) || stem == "." || stem == "..") return std::nullopt;
  const Kind kind = kind_at(dir, stem);
  if (kind == Kind::value && format->extension == npy_suffix) return Form{Form::Role::layout, stem, kind};
  if (has_form(*format, kind)) return Form{Form::Role::other, stem, kind, format};
  const std::size_t dot = stem.rfind('.');
  if (dot == std::string::npos || (!format->text && format->extension != ".vti")) return std::nullopt;
  const auto end = format->text ? end_named(stem.substr(dot + 1)) : row_named(stem.substr(dot + 1));
  const std::string node = stem.substr(0, dot);
  if (!end || node == "." || node == ".." || !has_form(*format, kind_at(dir, node))) return std::nullopt;
  if (end->is_matrix && (format->text != TextStyle::bare || kind_at(dir, node) != Kind::value)) return std::nullopt;
  return Form{Form::Role::other, node, kind_at(dir, node), format, end};
}

std::string listed_name(const DirEntry& node) { return layout_name(node.name, node.kind); }

std::vector<std::string> form_names(std::string_view node, Kind kind) {
  std::vector<std::string> names;
  for (const Format* format : formats()) {
    if (has_form(*format, kind) && format->extension != ".npz" && format->extension != ".hdf5" &&
        format->extension != ".nc4" && !holds_fields(format->extension))
      names.push_back(std::string(node).append(format->extension));
  }
  return names;
}

Renderer::Renderer(bool live) : live_(live), texts_(std::make_shared<TextCache>()) {}

std::shared_ptr<const Rendering> Renderer::render(const Dir& dir, const Form& form,
                                                  const std::shared_ptr<const Rendering>& previous) const {
  Rendering rendering;
  const auto pin = [&] { return pin_for(dir, form, rendering); };
  const auto is_as_previous = [&](std::uint64_t Rendering::*key) {
    return previous && (*previous).*key == rendering.*key && previous->modified == rendering.modified;
  };
  Pinned node = pin();
  if (is_as_previous(&Rendering::state)) return previous;
  if (form.format != nullptr && form.format->text && !form.end) {
    texts_->render(pin, node.id, *form.format->text, live_, rendering);
    const bool holds_back_a_row = rendering.state == 0;
    if (holds_back_a_row && is_as_previous(&Rendering::version)) return previous;
  } else {
    render_whole(form, std::move(node), rendering);
  }
  return std::make_shared<const Rendering>(std::move(rendering));
}

}  // namespace datafs::detail
