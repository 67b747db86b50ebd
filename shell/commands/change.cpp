// mv, rm, mkdir, set and meta.
#include "datafs/io/archive.hpp"

#include <algorithm>

#include "datafs/io/format.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

using Change = std::function<void(const Dir&, const std::vector<Path>&)>;

[[noreturn]] void refuse(std::errc code, std::string action, const Path& path, std::string reason) {
  throw Error(make_error_code(code), std::move(action), path.string(), std::move(reason));
}

std::filesystem::path real_path(const std::filesystem::path& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
}

// One change to one archive, which all the paths must be in, so that it is all or nothing.
int change(const Call& call, const std::vector<std::string>& paths, bool create, const Change& apply) {
  std::vector<ArchivePath> targets;
  for (const std::string& path : paths) {
    const auto target = find_archive(path);
    if (!target)
      refuse(std::errc::operation_not_permitted, "change", path,
             "it is not inside a .zip or .npz, and this command touches no other file");
    if (!targets.empty() && real_path(target->archive) != real_path(targets.front().archive)) {
      refuse(std::errc::cross_device_link, "change", path,
             "one command changes one archive; `datafs cp` copies between them");
    }
    targets.push_back(*target);
  }
  change_archive(targets.front().archive, {call.load_options(), create}, [&](const Dir& top) {
    std::vector<Path> inner;
    inner.reserve(targets.size());
    for (const auto& target : targets) inner.push_back(node_path(top, target.inner));
    try {
      apply(top, inner);
    } catch (const Error& error) {
      if (error.action().empty()) throw;
      throw Error(
          error.code(), error.action(),
          (Path(targets.front().archive.string()) / Path(error.path().substr(error.path().starts_with('/') ? 1 : 0)))
              .string(),
          error.reason());
    }
  });
  return done;
}

int show_meta(const Call& call) {
  Pinned node = call.files().open(call.path(call.operands.front()));
  node.expand(1);
  for (const std::string& key : std::span(call.operands).subspan(1)) {
    if (!node.meta().contains(key))
      refuse(std::errc::no_such_file_or_directory, "read the metadata of", call.operands.front(),
             "it has no '" + key + "'");
    print(to_json_or_text(node.meta()[key]) + '\n');
  }
  if (call.operands.size() == 1) print(to_json(node.meta()) + '\n');
  return done;
}

}  // namespace

int run_mv(const Call& call) {
  std::vector<std::string> paths = call.paths(std::span(call.operands).first(call.operands.size() - 1));
  paths.push_back(call.path(call.operands.back()));
  return change(call, paths, false, [&](const Dir& top, const std::vector<Path>& inner) {
    const bool into = inner.size() > 2 || paths.back().ends_with('/') || top.is_directory(inner.back());
    for (const Path& from : std::span(inner).first(inner.size() - 1)) {
      Path to = into ? inner.back() / from.filename() : inner.back();
      if (!into && top.status(from).kind == Kind::value && to.string().ends_with(".npy")) to = stem_of(to.string());
      if (top.exists(to) && to != from && !call.has("force"))
        refuse(std::errc::file_exists, "move to", to, "it exists; --force replaces it");
      top.rename(from, to);
    }
  });
}

int run_rm(const Call& call) {
  return change(call, call.paths(), false, [&](const Dir& top, const std::vector<Path>& inner) {
    for (const Path& path : inner) {
      if (path.empty()) refuse(std::errc::operation_not_permitted, "remove", path, "it is the archive itself");
      if (!top.exists(path)) refuse(std::errc::no_such_file_or_directory, "remove", path, "there is no such node");
      if (top.is_directory(path) && !top.is_empty(path) && !call.has("recursive"))
        refuse(std::errc::directory_not_empty, "remove", path, "it is not empty; -r removes all in it");
    }
    for (const Path& path : inner) top.remove_all(path);
  });
}

int run_mkdir(const Call& call) {
  std::vector<std::string> paths;
  for (const std::string& operand : call.operands) paths.push_back(call.path(operand));
  return change(call, paths, true, [&](const Dir& top, const std::vector<Path>& inner) {
    for (const Path& path : inner) {
      if (!top.create_directories(path) && !path.empty() && !call.has("parents"))
        refuse(std::errc::file_exists, "make the directory", path, "it exists");
    }
  });
}

int run_set(const Call& call) {
  const auto asked = parse_dtype(call.value("type"));
  if (call.has("type") && !asked) throw UsageError(fmt::format("there is no element type '{}'", call.value("type")));
  const std::vector<std::string> words(call.operands.begin() + 1, call.operands.end());
  return change(call, {call.path(call.operands.front())}, true, [&](const Dir& top, const std::vector<Path>& inner) {
    const Status before = top.status(inner.front());
    const auto held = before.kind == Kind::value ? std::optional(before.dtype) : asked;
    const Array array = doing("set", inner.front().string(), [&] {
      if (asked && asked != held) fail(Errc::wrong_type, "it holds {}, and a value keeps its type", to_string(*held));
      return parse_words(words, held);
    });
    top.set(inner.front(), words.size() == 1 ? array.reshaped({}) : array);
  });
}

int run_meta(const Call& call) {
  const auto assignments = std::span(call.operands).subspan(1);
  const auto is_assignment = [](const std::string& word) { return word.find('=') != std::string::npos; };
  if (!call.has("remove") && std::ranges::none_of(assignments, is_assignment)) return show_meta(call);
  if (!std::ranges::all_of(assignments, is_assignment))
    throw UsageError("to change metadata, every operand after the path must be KEY=VALUE");
  return change(
      call, call.paths({&call.operands.front(), 1}), false, [&](const Dir& top, const std::vector<Path>& inner) {
        for (const Path& path : inner) {
          for (const std::string& key : call.list("remove")) {
            if (!top.remove_meta(path, key))
              refuse(std::errc::no_such_file_or_directory, "change the metadata of", path, "it has no '" + key + "'");
          }
          for (const std::string& word : assignments) {
            top.set_meta(path, word.substr(0, word.find('=')), parse_json_or_text(word.substr(word.find('=') + 1)));
          }
        }
      });
}

}  // namespace datafs::shell
