#include "datafs/catalog/detail/parameters.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "datafs/catalog/detail/past_parameters.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/detail/scalars.hpp"

namespace datafs::detail {
namespace {

// The path itself, and so on up to where it starts.
std::vector<std::string> places_above(const std::string& path) {
  std::vector<std::string> places = {path.starts_with('/') ? "/" : ""};
  for (const std::string& name : Path(path).names()) {
    std::string next = places.back() + name + '/';
    if (name == "..") places.clear();  // the working directory is not above it
    places.push_back(std::move(next));
  }
  std::ranges::reverse(places);
  return places;
}

// Where parameters of this name may be, from a run's directory. Hydra and wandb keep theirs in a folder.
std::vector<std::string> spellings_of(const std::string& name) {
  std::vector<std::string> all = {name, name + ".json"};
  if (find_format(".yaml") == nullptr) return all;
  all.insert(all.end(), {name + ".yaml", name + ".yml"});
  if (name == "config") all.insert(all.end(), {".hydra/config.yaml", "files/config.yaml"});
  return all;
}

bool is_document(std::string_view path) {
  return path.ends_with(".json") || path.ends_with(".yaml") || path.ends_with(".yml");
}

std::optional<std::vector<Pinned>> read_parameters(Files& files, const std::string& candidate) {
  std::optional<Pinned> node = files.find(candidate, OpenAs::data);
  if (!node) return std::nullopt;
  return doing("take parameters from", candidate, [&] {
    node->expand(1);
    // As Lightning leaves it for a model that has none.
    if (is_document(candidate) && node->is_directory() && node->children.empty()) return std::vector<Pinned>();
    std::vector<Pinned> scalars = scalars_in(std::move(*node), is_document(candidate));
    if (!scalars.empty()) return scalars;
    if (std::optional<Pinned> table = read_folder_table(files, candidate);
        table && !find_folder_format(files, candidate))
      return scalars_in(std::move(*table));
    fail(Errc::wrong_shape, "it has no scalars, and is no table of one row; Query::join takes longer ones");
  });
}

// `tried` gets what it tries. A file in the path comes before what the path's own table declares.
std::optional<ParameterPlace> look_up(const std::string& name, const ParameterSearch& search, ParameterCache& tried) {
  const std::vector<std::string> spellings = spellings_of(name);
  const Meta& declared = search.table_meta[parameters_key][name];
  std::size_t height = 0;
  for (const std::string& place : places_above(search.path)) {
    ++height;
    for (const std::string& spelling : spellings) {
      const std::string candidate = name.starts_with('/') ? spelling : place + spelling;
      const auto known = search.cache.find(candidate);
      const auto& found = tried[candidate] =
          known != search.cache.end() ? known->second : read_parameters(search.files, candidate);
      if (found && (!found->empty() || declared.empty())) return ParameterPlace{name, candidate, height};
    }
    if (declared.empty()) continue;
    Pinned holder;
    holder.set_meta(declared);
    tried[place + name] = scalars_in(std::move(holder));
    return ParameterPlace{name, place + name, height};
  }
  return std::nullopt;
}

// PyYAML reads 1e-3 as text, which programs then save as they got it. Other text, such as the version "1.10" or the
// commit "123e45", would lose by being a number.
Pinned with_exponent_read(Pinned scalar) {
  const Outline outline = scalar.outline();
  if (outline.dtype != DType::string || !outline.shape.empty()) return scalar;
  const Array array = scalar.elements();
  if (array.is_missing(0)) return scalar;
  const std::string_view text = array.text(0);
  const bool has_one_digit_first = text.size() > 2 && std::string_view("eE.").find(text[1]) != std::string_view::npos;
  if (!has_one_digit_first || text.find_first_of("eE") == std::string_view::npos) return scalar;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return scalar;
  Pinned made = Pinned::value(scalar.name, Array(number));
  made.shared_meta = scalar.shared_meta;
  return made;
}

void mark_as_parameter(Pinned& scalar, bool is_for_a_plot) {
  static const auto usual = [] {
    Pinned model;
    declare(model, Role::parameter);
    return model.shared_meta;
  }();
  if (scalar.meta().empty()) {
    scalar.shared_meta = usual;
  } else {
    declare(scalar, Role::parameter);
  }
  if (!is_for_a_plot) return;
  Meta meta = scalar.meta();
  meta.set("plot", false);
  scalar.set_meta(std::move(meta));
}

}  // namespace

std::vector<std::string> usual_parameters(Files& files, const std::string& run, const Meta& table_meta) {
  const auto is_on_disk = [&](const Path& path) { return files.split(path.string()).inner.empty(); };
  const SplitPath split = files.split(run);
  const bool is_folder = split.is_folder && !is_in_job(split);
  const bool has_entries = split.is_folder || is_zip_name(run) || !find_format(run)->text;
  const std::vector<DirEntry> entries = has_entries ? files.list(run) : std::vector<DirEntry>();
  const auto has = [&](const std::string& spelling) {
    if (spelling.starts_with(".hydra/") && is_on_disk(Path(run).parent_path() / spelling)) return true;
    return is_folder ? is_on_disk(Path(run) / spelling) : std::ranges::count(entries, spelling, &DirEntry::name) != 0;
  };
  std::vector<std::string> found;
  for (const std::string_view usual : parameter_directories()) {
    if (table_meta[parameters_key].contains(usual) || std::ranges::any_of(spellings_of(std::string(usual)), has))
      found.emplace_back(usual);
  }
  return found;
}

std::vector<FoundParameters> find_parameters(const std::vector<Pinned>& columns, const ParameterSearch& search) {
  if (search.names.empty()) return {};
  std::vector<FoundParameters> all;
  ParameterCache tried;
  const PastParameters past(search.files, search.path, columns);
  for (const std::string& name : search.names) {
    FoundParameters& found = all.emplace_back(FoundParameters{name, look_up(name, search, tried)});
    if (!found.place) continue;
    for (Pinned& scalar : tried[found.place->path].value_or(std::vector<Pinned>()))
      found.scalars.push_back(with_exponent_read(past.as_rows_were_made(std::move(scalar), found.place->path)));
  }
  search.cache = std::move(tried);
  return all;
}

std::vector<ParameterPlace> add_parameters(std::vector<Pinned>& columns, std::vector<FoundParameters> found,
                                           const PathInQuery& own, Warnings& warnings) {
  const std::string& path = own.path;
  if (found.empty() && own.path_fields.empty()) return {};
  std::unordered_set<std::string> taken;
  for (const Pinned& column : columns) taken.insert(column.name);
  const auto add = [&](Pinned scalar, const std::string& origin) {
    if (!taken.insert(scalar.name).second) {
      warnings.add(fmt::format("the parameter is called '{0}/{1}', as '{1}' is a column already", origin, scalar.name),
                   path);
      scalar.name = origin + '/' + scalar.name;
      if (!taken.insert(scalar.name).second) return;
    }
    mark_as_parameter(columns.emplace_back(std::move(scalar)), own.is_for_a_plot);
  };
  std::vector<ParameterPlace> places;
  for (FoundParameters& one : found) {
    if (!one.place) {
      warnings.add(fmt::format("there is no '{}'", one.name), path);
      continue;
    }
    const std::string origin = Path(one.name).filename();
    for (Pinned& scalar : one.scalars) add(std::move(scalar), origin);
    places.push_back(std::move(*one.place));
  }
  for (const Pinned& field : own.path_fields)
    add(Pinned::value(field.name, field.array.slice(own.position, own.position + 1).reshaped({})), "path");
  return places;
}

void fail_no_parameters(const std::string& name, const std::string& path) {
  throw Error(make_error_code(std::errc::no_such_file_or_directory), "take parameters from", name,
              fmt::format("it is not in '{}' or in any directory above that", path));
}

}  // namespace datafs::detail
