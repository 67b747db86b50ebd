// ls, tree and find.
#include <algorithm>

#include "datafs/store/limits.hpp"
#include "shell/commands/commands.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

struct Visit {
  const Path& path;
  const Pinned& node;
  const std::vector<bool>& is_last;  // of each node on the way to it, among its siblings
};

// Goes on past what cannot be read, and holds one directory of each level at a time.
class Walker {
 public:
  explicit Walker(std::size_t levels) : levels_(levels) {}

  void below(const Path& path, Pinned dir) {
    for (Pinned& listed : dir.children) {
      is_last_.push_back(&listed == &dir.children.back());
      Pinned child = std::move(listed);
      const Path at = path / child.name;
      const bool enter = is_last_.size() < levels_ && attempt([&] { list(at, child); });
      visit({at, child, is_last_});
      if (enter) below(at, std::move(child));
      is_last_.pop_back();
    }
  }

  /// The type and shape, or question marks.
  std::pair<std::string, std::string> describe(const Pinned& node) {
    if (node.is_directory()) return {"directory", "-"};
    std::pair<std::string, std::string> text = {"?", "?"};
    attempt([&] {
      const Outline outline = node.outline();
      text = {std::string(node.kind == Kind::file ? "file" : to_string(outline.dtype)), to_string(outline.shape)};
    });
    return text;
  }

  std::function<void(const Visit&)> visit;
  int status = done;

 private:
  void list(const Path& path, Pinned& dir) const {
    dir.expand(1);
    if (is_last_.size() < limits::depth || dir.children.empty()) return;
    throw Error(Errc::too_large, "list", path.string(),
                fmt::format("directories nest more than {} deep", limits::depth));
  }

  template <class Work>
  bool attempt(Work work) try {
    work();
    return true;
  } catch (const Error& error) {
    report(error.code() == Errc::unsupported ? fmt::format("warning: {}", error.what()) : error.what());
    if (error.code() != Errc::unsupported) status = failed;
    return false;
  }

  std::size_t levels_;
  std::vector<bool> is_last_;
};

Pinned open_listed(const Call& call, const std::string& path) {
  Pinned node = call.files().open(path);
  node.expand(1);
  return node;
}

void print_name(std::string_view name, const Pinned& node) {
  print_styled(name, node.is_directory() ? Style::directory : Style::plain);
}

bool has_meta(const Pinned& node, const std::string& test) {
  const std::size_t equals = test.find('=');
  const std::string key = test.substr(0, equals);
  if (equals == std::string::npos || !node.meta().contains(key)) return node.meta().contains(key);
  const std::string text = test.substr(equals + 1);
  const Meta wanted = parse_json_or_text(text);
  const Meta& value = node.meta()[key];
  const bool one_is_float =
      (value.is<double>() && wanted.is<std::int64_t>()) || (value.is<std::int64_t>() && wanted.is<double>());
  return value == wanted || value == Meta(text) || (one_is_float && value.as<double>() == wanted.as<double>());
}

}  // namespace

int run_ls(const Call& call) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> shapes;
  Walker walker(call.has("recursive") ? Pinned::all_levels : 1);
  walker.visit = [&](const Visit& it) {
    if (!call.has("long")) {
      print_name(it.path.string(), it.node);
      return print("\n");
    }
    names.push_back(printable(it.path.string()));
    std::tie(types.emplace_back(), shapes.emplace_back()) = walker.describe(it.node);
  };
  const std::vector<std::string> paths = call.paths();
  for (const std::string& path : paths) {
    Pinned node = open_listed(call, path);
    if (node.is_directory()) {
      walker.below(paths.size() > 1 ? path : "", std::move(node));
    } else {
      walker.visit({paths.size() > 1 ? path : node.name, node, {}});
    }
  }
  if (call.has("long")) print_table(Table({{"name", names}, {"type", types}, {"shape", shapes}}), {});
  return walker.status;
}

int run_tree(const Call& call) {
  Walker walker(call.count("depth", Pinned::all_levels));
  walker.visit = [&](const Visit& it) {
    for (std::size_t level = 0; level < it.is_last.size(); ++level) {
      const bool own = level + 1 == it.is_last.size();
      print(it.is_last[level] ? (own ? "└── " : "    ") : (own ? "├── " : "│   "));
    }
    print_name(it.is_last.empty() ? it.path.string() : it.node.name, it.node);
    const auto [type, shape] = walker.describe(it.node);
    print(it.node.is_directory() ? "\n" : fmt::format("  {} {}\n", type, shape));
  };
  for (const std::string& path : call.paths()) {
    Pinned node = open_listed(call, path);
    walker.visit({path, node, {}});
    walker.below({}, std::move(node));
  }
  return walker.status;
}

int run_find(const Call& call) {
  const std::string type = call.value("type");
  if (call.has("type") && !parse_dtype(type)) call.choice("type", {"directory", "value", "file"});
  Walker walker(Pinned::all_levels);
  walker.visit = [&](const Visit& it) {
    if (call.has("name") && !matches(call.value("name"), it.node.name)) return;
    if (call.has("type") && to_string(it.node.kind) != type &&
        (!parse_dtype(type) || walker.describe(it.node).first != type))
      return;
    if (!std::ranges::all_of(call.values("meta"), [&](const std::string& test) { return has_meta(it.node, test); }))
      return;
    print_name(it.path.string(), it.node);
    print("\n");
  };
  for (const std::string& path : call.paths()) {
    Pinned node = open_listed(call, path);
    walker.visit({path, node, {}});
    walker.below(path, std::move(node));
  }
  return walker.status;
}

}  // namespace datafs::shell
