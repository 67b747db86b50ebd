#include "shell/browse/operands.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "datafs/io/format.hpp"

namespace datafs::shell {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./,:=+").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

std::string_view part_on_disk(const Files& files, const std::string& path) {
  std::size_t end = path.size();
  for (std::size_t inner = files.split(path).inner.size(); inner != 0 && end != std::string::npos; --inner)
    end = path.rfind('/', end - 1);
  return std::string_view(path).substr(0, end);
}

}  // namespace

std::string escaped_glob(std::string_view path) {
  std::string glob;
  for (const char c : path) {
    const bool is_special = std::string_view("*?[{},").find(c) != std::string_view::npos;
    glob += is_special ? std::string{'[', c, ']'} : std::string(1, c);
  }
  return glob;
}

std::string any_of_globs(const std::vector<std::string>& globs) {
  return globs.size() == 1 ? globs.front() : fmt::format("{{{}}}", fmt::join(globs, ","));
}

std::vector<std::vector<std::string>> partitioned(const std::vector<std::string>& runs,
                                                  const std::function<std::string(std::string_view)>& key) {
  std::vector<std::vector<std::string>> parts;
  std::map<std::string, std::size_t> places;
  for (const std::string& run : runs) {
    const auto [place, is_new] = places.try_emplace(key(run), parts.size());
    (is_new ? parts.emplace_back() : parts[place->second]).push_back(run);
  }
  return parts;
}

// The braces cut no number and no character in two.
std::string glob_of_paths(const std::vector<std::string>& paths) {
  const auto may_cut_at = [](char c) { return static_cast<unsigned char>(c) < 0x80 && (c < '0' || c > '9'); };
  std::string_view before = paths.front(), after = paths.front();
  const auto begins_so = [&](const std::string& path) {
    return path.starts_with(before) && path.size() > before.size();
  };
  const auto ends_so = [&](const std::string& path) {
    return path.ends_with(after) && path.size() > before.size() + after.size();
  };
  while (!before.empty() && !(may_cut_at(before.back()) && std::ranges::all_of(paths, begins_so)))
    before.remove_suffix(1);
  while (!after.empty() && !(may_cut_at(after.front()) && std::ranges::all_of(paths, ends_so))) after.remove_prefix(1);
  std::vector<std::string> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths)
    parts.push_back(escaped_glob(path.substr(before.size(), path.size() - before.size() - after.size())));
  return escaped_glob(before) + any_of_globs(parts) + escaped_glob(after);
}

std::pair<std::size_t, std::size_t> own_part(std::string_view run, std::size_t shared) {
  constexpr std::string_view digits = "0123456789";
  const std::string_view stem = stem_of(run);
  if (const std::size_t last = stem.find_last_of(digits); last != std::string_view::npos && last >= shared)
    return {stem.find_last_not_of(digits, last) + 1, last + 1};
  const bool is_archive = run.ends_with(".zip") || run.ends_with(".npz");
  return {is_archive ? stem.rfind('/') + 1 : stem.size(), stem.size()};
}

std::vector<std::string> alike_runs(const Files& files, const std::vector<std::string>& paths) {
  std::size_t shared = paths.front().size();
  for (const std::string& path : paths)
    shared = std::min(shared, static_cast<std::size_t>(std::ranges::mismatch(path, paths.front()).in1 - path.begin()));
  shared = paths.front().rfind('/', shared) + 1;
  using Around = std::pair<std::string, std::string>;
  std::vector<std::pair<Around, std::vector<std::string>>> sets;
  for (const std::string& path : paths) {
    const auto [begin, end] = own_part(part_on_disk(files, path), shared);
    const Around around(path.substr(0, begin), path.substr(end));
    const auto known = std::ranges::find(sets, around, &decltype(sets)::value_type::first);
    (known != sets.end() ? *known : sets.emplace_back(around, std::vector<std::string>()))
        .second.push_back(escaped_glob(path.substr(begin, end - begin)));
  }
  std::vector<std::string> globs;
  globs.reserve(sets.size());
  for (const auto& [around, parts] : sets)
    globs.push_back(escaped_glob(around.first) + any_of_globs(parts) + escaped_glob(around.second));
  return globs;
}

std::string command_line(const std::string& command, const Call& call) {
  std::string line = "datafs " + command;
  for (const std::string& operand : call.operands)
    line += ' ' + shell_word(operand.starts_with('-') ? "./" + operand : operand);
  std::vector<Option> options = std::ranges::find(commands(), command, &Command::name)->options;
  options.insert(options.end(), reading_options().begin(), reading_options().end());
  for (const Option& option : options) {
    const std::string flag = option.names.substr(option.names.find("--"));
    if (option.value.empty() && call.has(flag.substr(2))) line += ' ' + flag;
    for (const std::string& value : option.value.empty() ? std::vector<std::string>() : call.values(flag.substr(2)))
      line += fmt::format(" {}{}{}", flag, value.starts_with('-') ? '=' : ' ', shell_word(value));
  }
  return line;
}

}  // namespace datafs::shell
