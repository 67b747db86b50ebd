#include "datafs/store/path.hpp"

namespace datafs {
namespace {

std::string_view without_trailing_slashes(std::string_view text) {
  return text.substr(0, text.find_last_not_of('/') + 1);
}

}  // namespace

Path& Path::operator/=(const Path& tail) {
  if (tail.is_absolute() || empty()) {
    text_ = tail.text_;
  } else if (!tail.empty()) {
    text_ += text_.ends_with('/') ? tail.text_ : '/' + tail.text_;
  }
  return *this;
}

std::vector<std::string> Path::names() const {
  std::vector<std::string> names;
  std::string_view rest = text_;
  for (auto name = detail::take_name(rest); !name.empty(); name = detail::take_name(rest)) names.emplace_back(name);
  return names;
}

std::string Path::filename() const {
  const std::string_view text = without_trailing_slashes(text_);
  return std::string(text.substr(text.rfind('/') + 1));
}

Path Path::parent_path() const {
  const std::string_view text = without_trailing_slashes(text_);
  const std::string_view parent = without_trailing_slashes(text.substr(0, text.rfind('/') + 1));
  return parent.empty() && is_absolute() ? "/" : parent;
}

}  // namespace datafs
