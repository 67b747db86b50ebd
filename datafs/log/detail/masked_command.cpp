#include "datafs/log/detail/masked_command.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "datafs/base/strings.hpp"

namespace datafs::detail {
namespace {

using Spellings = std::initializer_list<std::string_view>;

constexpr std::string_view mask = "***";
constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view ends_of_an_item = " \t\r\n,;=\"'(){}";
constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_small_letter(c) || is_capital(c); }

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::size_t first_of(std::string_view text, std::string_view characters, std::size_t from = 0) {
  return std::min(text.find_first_of(characters, from), text.size());
}

std::size_t first_not_of(std::string_view text, std::string_view characters, std::size_t from = 0) {
  return std::min(text.find_first_not_of(characters, from), text.size());
}

bool is_one_of(std::string_view word, Spellings spellings) { return std::ranges::count(spellings, word) != 0; }

bool has_one_of(std::string_view word, Spellings parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return word.find(part) != std::string_view::npos; });
}

bool is_password_word(std::string_view word) {
  return has_one_of(word, {"secret", "passw", "passphrase", "passcode", "credential", "authorization", "cookie"}) ||
         is_one_of(word, {"pass", "pwd", "pw", "auth", "bearer", "creds"});
}

bool is_key_word(std::string_view word) {
  return has_one_of(word, {"key", "token"}) &&
         !has_one_of(word, {"tokeniz", "tokenis", "keyword", "keypoint", "keyframe", "keyboard", "monkey"});
}

bool is_counting_word(std::string_view word) {
  return is_one_of(word, {"max", "min", "n", "num", "count", "total", "per", "len", "length", "size", "dim", "limit",
                          "budget", "batch", "warmup"});
}

bool is_address_word(std::string_view word) {
  return is_one_of(word, {"host", "hosts", "hostname", "addr", "address", "ip", "server", "endpoint", "proxy", "remote",
                          "url", "uri", "dsn"});
}

// The name of an option as its words, so that `--api-key`, `API_KEY` and `db.apiKey` are alike.
class OptionName {
 public:
  explicit OptionName(std::string_view name) {
    char last = '-';
    for (const char c : name) {
      if (is_letter(c) && (!is_letter(last) || (is_capital(c) && is_small_letter(last)))) words_.emplace_back();
      if (is_letter(c)) words_.back() += is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
      last = c;
    }
    // As in `passWord`.
    for (const std::string& word : words_) joined_ += word;
  }

  // A count, as in `--max-tokens 512`, is no secret.
  bool hides(std::string_view value) const {
    if (words_.empty()) return false;
    if (has(is_password_word) || is_password_word(joined_) || is_address_word(words_.back())) return true;
    return has(is_key_word) && !(has(is_counting_word) && is_made_of(value, "0123456789_.e"));
  }
  bool ends_as_a_secret() const {
    return !words_.empty() && (is_password_word(words_.back()) || is_key_word(words_.back()));
  }
  bool is_plural() const { return joined_.ends_with('s') && !joined_.ends_with("ss"); }

 private:
  bool has(bool (*is_such)(std::string_view)) const { return std::ranges::any_of(words_, is_such); }

  std::vector<std::string> words_;
  std::string joined_;
};

// A secret may begin with a dash too, but hardly goes on as an option's name does.
bool looks_like_an_option(std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find('='));
  if (name.starts_with("--")) return is_made_of(name, "abcdefghijklmnopqrstuvwxyz_.-") || name.size() <= 4;
  return name.size() == 2 && name[0] == '-' && is_letter(name[1]);
}

// As `--token` does, or `DB.PASSWORD` in a list of names and values.
bool may_name_the_next(std::string_view argument) {
  if (argument.starts_with('-')) return first_of(argument, "= ") == argument.size();
  return is_made_of(argument, name_characters) && OptionName(argument).ends_as_a_secret();
}

// An argument may hold names and values itself: `a.token=X`, `{"token": "X"}` or `run --token X`. Nothing says where
// such a value ends, so all the rest goes.
std::string without_named_secrets(std::string_view argument) {
  const std::string with_indices = std::string(name_characters) + "[]";
  for (std::size_t begin = 0, end = 0; (begin = first_of(argument, name_characters, end)) != argument.size();) {
    end = first_not_of(argument, with_indices, begin);
    const std::size_t sign = first_not_of(argument, "\"'\\] \t", end);
    if (sign == argument.size()) break;
    const bool has_sign = argument[sign] == '=' || argument[sign] == ':';
    if (!has_sign && (argument[begin] != '-' || sign == end)) continue;
    const std::size_t value = first_not_of(argument, blanks, has_sign ? sign + 1 : end);
    constexpr std::size_t longest_count = 32;
    const std::string_view start = argument.substr(value, longest_count);
    if (OptionName(argument.substr(begin, end - begin)).hides(start.substr(0, first_of(start, " ,)}"))))
      return std::string(argument.substr(0, value)).append(mask);
  }
  return std::string(argument);
}

bool is_ip_address(std::string_view item) {
  std::array<unsigned char, sizeof(in6_addr)> parsed{};
  if (inet_pton(AF_INET, std::string(item.substr(0, first_of(item, ":/]"))).c_str(), parsed.data()) == 1) return true;
  // A slice such as `::2` would pass for one.
  constexpr std::size_t shortest = 7;
  const std::string bare(item.substr(0, item.find(']')));
  return bare.size() >= shortest && inet_pton(AF_INET6, bare.c_str(), parsed.data()) == 1;
}

// As `me@example.org` and `me@cluster:data`, but not `recall@10` or `model@main`.
bool is_user_at_host(std::string_view item) {
  const std::size_t at = item.rfind('@');
  if (at == 0 || at == std::string_view::npos || at + 1 == item.size()) return false;
  const std::string_view host = item.substr(at + 1);
  return is_ip_address(host) || (is_letter(host.front()) && has_one_of(host, {".", ":"}));
}

// As `node7:29500` and `store.example.org:/data`, but not `cuda:0` or `run.h5:/group`.
bool is_host_before_colon(std::string_view item) {
  const std::string_view host = item.substr(0, item.find(':'));
  if (host.size() == item.size() || !is_made_of(host, name_characters) || !is_letter(host.front())) return false;
  const std::string_view rest = item.substr(host.size() + 1);
  const std::string_view port = rest.substr(0, rest.find('/'));
  return std::ranges::count(host, '.') >= 2 || (is_made_of(port, decimal_digits) && port.size() >= 4);
}

// The whole of a URL goes, since its path or query may be the secret.
std::string without_urls(std::string_view text) {
  constexpr std::string_view after_scheme = "://";
  std::string kept;
  for (std::size_t at = 0; (at = text.find(after_scheme)) != std::string_view::npos;) {
    kept.append(text.substr(0, at + after_scheme.size())).append(mask);
    text.remove_prefix(first_of(text, blanks, at));
  }
  return kept.append(text);
}

std::string without_hosts(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::size_t begin = first_not_of(text, "[");
    const std::size_t end = first_of(text, ends_of_an_item, begin);
    const std::string_view item = text.substr(begin, end - begin);
    const std::string_view after = text.substr(end, 1);
    const bool is_address =
        after != "=" && (is_ip_address(item) || is_user_at_host(item) || is_host_before_colon(item));
    kept.append(text.substr(0, begin)).append(is_address ? mask : item).append(after);
    text.remove_prefix(end + after.size());
  }
  return kept;
}

std::string quoted_for_a_shell(std::string_view argument) {
  const std::string_view shown = argument.substr(0, argument.size() - (argument.ends_with(mask) ? mask.size() : 0));
  if (argument == mask || is_made_of(shown, std::string(name_characters) + "/=:,+@%")) return std::string(argument);
  std::string quoted = "'";
  for (const char c : argument) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + '\'';
}

}  // namespace

std::string masked_command(const std::vector<std::string>& arguments) {
  std::string command;
  OptionName name("");  // whose value comes next
  for (const std::string& argument : arguments) {
    const bool is_hidden = !looks_like_an_option(argument) && name.hides(argument);
    const std::string shown =
        is_hidden ? std::string(mask) : without_hosts(without_named_secrets(without_urls(argument)));
    command += (command.empty() ? "" : " ") + quoted_for_a_shell(printable(shown));
    if (is_hidden && name.is_plural()) continue;
    // What was taken for a value may have been an option after a flag, as in `--use-token -apiKey X`.
    const bool is_a_name =
        may_name_the_next(argument) && (argument.starts_with('-') || (!is_hidden && &argument != arguments.data()));
    name = OptionName(is_a_name ? argument : "");
  }
  return command;
}

}  // namespace datafs::detail
