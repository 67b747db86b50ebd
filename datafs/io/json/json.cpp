#include "datafs/io/json/json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "datafs/base/default_floats.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view float_key = "$float";

bool looks_like_float(const Meta::Object& object) {
  if (object.size() != 1) return false;
  const std::string& key = object.front().first;
  return key.ends_with(float_key) && key.find_first_not_of('$') == key.size() - float_key.size() + 1;
}

std::optional<double> special_float(std::string_view text) {
  if (text == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (text == "inf" || text == "-inf") return (text == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

// Builds a `Meta` from the parser's events, without a second tree in between.
class Events {
 public:
  explicit Events(const LongLists& long_lists) : long_lists_(long_lists) {}

  bool null() { return add(nullptr); }
  bool boolean(bool x) { return add(x); }
  bool number_integer(std::int64_t x) { return add(x); }
  bool number_unsigned(std::uint64_t x) { return add(x); }
  bool number_float(double x, const std::string& /*text*/) { return add(x); }
  bool string(std::string& text) { return add(text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_array(std::size_t /*size*/) { return start(false); }
  bool start_object(std::size_t /*size*/) { return start(true); }
  bool key(std::string& key) {
    open_.back().object.emplace_back(key, nullptr);
    return true;
  }
  bool end_array() { return add(finish().list); }
  bool end_object() {
    Meta::Object object = finish().object;
    if (!looks_like_float(object)) return add(std::move(object));
    auto& [key, value] = object.front();
    if (key != float_key) {
      key.erase(0, 1);
    } else if (const auto x = special_float(value.is<std::string>() ? value.as<std::string>() : "")) {
      return add(*x);
    }
    return add(std::move(object));
  }
  static bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    fail(Errc::malformed, "it is not JSON, at byte {}", position);
  }

  Meta result;

 private:
  struct Open {
    bool is_object;
    Meta::List list;
    Meta::Object object;
  };
  bool start(bool is_object) {
    // A sidecar wraps metadata in a few more levels.
    if (open_.size() > limits::meta_depth + 4)
      fail(Errc::too_large, "JSON nests more than {} deep", limits::meta_depth);
    open_.push_back({is_object, {}, {}});
    if (is_object) open_.back().object.reserve(3);
    return true;
  }
  Open finish() {
    Open last = std::move(open_.back());
    open_.pop_back();
    return last;
  }
  bool add(Meta value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (open_.back().is_object) {
      open_.back().object.back().second = std::move(value);
    } else if (in_long_list()) {
      long_lists_.add(open_.back().list, std::move(value));
    } else {
      open_.back().list.push_back(std::move(value));
    }
    return true;
  }

  bool in_long_list() const {
    if (!long_lists_.add || open_.size() != long_lists_.depth + 1) return false;
    const Open& around = open_[long_lists_.depth - 1];
    return around.is_object && around.object.back().first == long_lists_.key;
  }

  const LongLists& long_lists_;
  std::vector<Open> open_;
};

void append_double(std::string& out, double x) {
  const DefaultFloats floats;
  const std::string text = is_nan(x) ? "nan" : fmt::format("{}", x);
  if (!is_finite(x)) {
    out += fmt::format(R"({{"{}": "{}"}})", float_key, text);
  } else {
    out += text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
}

}  // namespace

void append_json_string(std::string& out, std::string_view utf8) {
  out += '"';
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    const auto byte = static_cast<unsigned char>(utf8[i]);
    const bool c1_control = byte == 0xC2 && i + 1 < utf8.size() && static_cast<unsigned char>(utf8[i + 1]) < 0xA0;
    if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\t') {
      out += {'\\', byte == '\n' ? 'n' : byte == '\t' ? 't' : utf8[i]};
    } else if (byte < 0x20 || byte == 0x7F || c1_control) {
      out += fmt::format("\\u{:04x}", c1_control ? static_cast<unsigned char>(utf8[++i]) : byte);
    } else {
      out += utf8[i];
    }
  }
  out += '"';
}

void append_json(std::string& out, const Meta& meta) {
  std::visit(
      [&]<class T>(const T& x) {
        if constexpr (std::is_same_v<T, std::nullptr_t>) {
          out += "null";
        } else if constexpr (std::is_same_v<T, double>) {
          append_double(out, x);
        } else if constexpr (std::is_same_v<T, std::string>) {
          append_json_string(out, x);
        } else if constexpr (std::is_same_v<T, Meta::List>) {
          out += '[';
          for (const Meta& element : x) append_json(out += &element == x.data() ? "" : ", ", element);
          out += ']';
        } else if constexpr (std::is_same_v<T, Meta::Object>) {
          out += '{';
          for (const auto& member : x) {
            append_json_string(out += &member == x.data() ? "" : ", ",
                               looks_like_float(x) ? '$' + member.first : member.first);
            append_json(out += ": ", member.second);
          }
          out += '}';
        } else {
          out += fmt::format("{}", x);
        }
      },
      meta.variant());
}

Meta parse_long_json(std::string_view text, const LongLists& long_lists) {
  const DefaultFloats floats;
  Events events(long_lists);
  nlohmann::json::sax_parse(text.begin(), text.end(), &events);
  return std::move(events.result);
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

Meta parse_json(std::string_view text) { return parse_long_json(text, {}); }

std::string to_json(const Meta& meta) {
  std::string out;
  append_json(out, meta);
  return out;
}

std::string to_json_or_text(const Meta& meta) {
  if (meta.is<double>() && !is_finite(meta.as<double>()))
    return is_nan(meta.as<double>()) ? "nan" : fmt::format("{}", meta.as<double>());
  const bool bare = meta.is<std::string>() && meta.as<std::string>().find_first_of("[{") != 0 &&
                    parse_json_or_text(meta.as<std::string>()) == meta;
  return bare ? meta.as<std::string>() : to_json(meta);
}

Meta parse_json_or_text(std::string_view text) {
  if (const auto x = special_float(text)) return *x;
  try {
    return parse_json(text);
  } catch (const Error& error) {
    if (error.code() != Errc::malformed) throw;
    return text;
  }
}

}  // namespace datafs
