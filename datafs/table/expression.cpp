// The grammar of expressions. Each part is evaluated as it is parsed.
#include "datafs/table/expression.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>

#include "datafs/base/default_floats.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/operators.hpp"
#include "datafs/table/detail/scope.hpp"

namespace datafs {

using detail::fail;

namespace {

struct Infix {
  std::string_view symbol;
  const char* function;
  int precedence;
};

constexpr int of_not = 3;
constexpr int of_comparison = 4;
constexpr int of_sign = 7;
// A symbol comes before any that it starts with.
constexpr std::array<Infix, 19> infixes = {{
    {"or", "or", 1}, {"||", "or", 1}, {"and", "and", 2}, {"&&", "and", 2}, {"==", "==", 4},
    {"=", "==", 4},  {"!=", "!=", 4}, {"<=", "<=", 4},   {">=", ">=", 4},  {"<", "<", 4},
    {">", ">", 4},   {"+", "+", 5},   {"-", "-", 5},     {"**", "pow", 8}, {"^", "pow", 8},
    {"*", "*", 6},   {"//", "//", 6}, {"/", "/", 6},     {"%", "%", 6},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_char(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '.' || (c & 0x80) != 0;
}

class Parser {
 public:
  Parser(const detail::Scope& scope, std::string_view text) : scope_(scope), rest_(text) {}

  Array whole() {
    Array value = expression(0);
    if (!rest().empty()) refuse("an operator");
    return value;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) {
    if (rest().empty()) fail(Errc::malformed, "it ends where {} should be", wanted);
    fail(Errc::malformed, "'{}' stands where {} should be", rest_.substr(0, 20), wanted);
  }

  std::string_view rest() { return rest_ = rest_.substr(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool sees(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    return !is_name_char(token.back()) || rest_.size() == token.size() || !is_name_char(rest_[token.size()]);
  }
  bool take(std::string_view token) {
    if (!sees(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) refuse(fmt::format("'{}'", token));
  }

  static Array call(const char* function, const std::vector<Array>& arguments) {
    return detail::apply_function(function, arguments);
  }

  Array expression(int above) {
    if (++depth_ > limits::depth) fail(Errc::too_large, "it nests more than {} deep", limits::depth);
    Array left = prefixed();
    std::optional<Array> compared;  // so that `0 < x < 1` means what it says
    for (;;) {
      const auto* infix = std::ranges::find_if(infixes, [&](const Infix& it) { return sees(it.symbol); });
      if (infix == infixes.end() || infix->precedence <= above) break;
      take(infix->symbol);
      const Array right = expression(std::min(infix->precedence, of_sign));  // powers group from the right
      const bool compares = infix->precedence == of_comparison;
      left = compares && compared ? call("and", {left, call(infix->function, {*compared, right})})
                                  : call(infix->function, {left, right});
      compared = compares ? std::optional(right) : std::nullopt;
    }
    --depth_;
    return left;
  }

  Array prefixed() {
    if (take("not") || take("!")) return call("not", {expression(of_not)});
    if (take("-")) return call("-", {expression(of_sign)});
    if (take("+")) return expression(of_sign);
    Array value = primary();
    if (!take("[")) return value;
    Shape index;
    do {
      index.push_back(number().as<std::size_t>());
    } while (take(","));
    expect("]");
    return detail::element_at(value, index);
  }

  Array primary() {
    if (take("(")) {
      Array value = expression(0);
      expect(")");
      return value;
    }
    if (sees("\"") || sees("'")) return quoted();
    if (sees("`")) return scope_.column(quoted());
    if (rest_.empty() || !is_name_char(rest_.front())) refuse("a value");
    if (is_digit(rest_.front()) || rest_.front() == '.') return number();
    const std::string name = take_name();
    if (take("(")) {
      std::vector<Array> arguments;
      do {
        arguments.push_back(expression(0));
      } while (take(","));
      expect(")");
      return detail::apply_function(name, arguments);
    }
    if (scope_.has(name)) return scope_.column(name);
    if (name == "true" || name == "false") return name == "true";
    if (name == "pi") return std::numbers::pi;
    if (name == "inf") return std::numeric_limits<double>::infinity();
    if (name == "nan" || name == "NaN") return std::numeric_limits<double>::quiet_NaN();
    return scope_.column(name);
  }

  // `a/b` is a division if `a` is a column, and otherwise a column's name.
  std::string take_name() {
    const auto end_from = [&](std::size_t at) {
      while (at < rest_.size() && is_name_char(rest_[at])) ++at;
      return at;
    };
    std::size_t end = end_from(0);
    const auto is_known = [&](std::string_view name) { return scope_.has(std::string(name)) || name == "pi"; };
    while (!is_known(rest_.substr(0, end)) && rest_.substr(end).starts_with('/') && end_from(end + 1) > end + 1)
      end = end_from(end + 1);
    std::string name(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return name;
  }

  // A doubled quote stands for itself.
  std::string quoted() {
    const char quote = rest_.front();
    std::string text;
    for (;; text += quote) {
      const std::size_t close = rest_.find(quote, 1);
      if (close == std::string_view::npos) fail(Errc::malformed, "a {} is not closed", quote);
      text += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (!rest_.starts_with(quote)) return text;
    }
  }

  Array number() {
    const char* begin = rest().data();
    const char* limit = begin + rest_.size();
    double real = 0;
    std::uint64_t whole = 0;
    const auto [end, error] = std::from_chars(begin, limit, real);
    if (error != std::errc() || (end != limit && is_name_char(*end))) refuse("a number");
    rest_ = {end, limit};
    const auto integer = std::from_chars(begin, end, whole);
    if (integer.ptr != end || integer.ec != std::errc()) return real;
    return std::in_range<std::int64_t>(whole) ? Array(static_cast<std::int64_t>(whole)) : Array(whole);
  }

  const detail::Scope& scope_;
  std::string_view rest_;
  std::size_t depth_ = 0;
};

}  // namespace

Array detail::evaluate(const Scope& scope, std::string_view expression) {
  return doing("evaluate", expression, [&] { return Parser(scope, expression).whole(); });
}

Table detail::rows_where(const Table& table, const Array& truth, std::string_view condition) {
  if (truth.dtype() != DType::boolean || !truth.cell().empty()) {
    throw Error(Errc::wrong_type, "filter by", std::string(condition), "it is not one true or false for each row");
  }
  return table.filter([&](std::size_t row) {
    const std::size_t at = truth.is_scalar() ? 0 : row;
    return at < truth.rows() && truth.item(at) == Item(true);
  });
}

Array evaluate(const Table& table, std::string_view expression) {
  const detail::DefaultFloats floats;
  return detail::evaluate({[&](const std::string& name) { return table.contains(name); },
                           [&](const std::string& name) { return table.column(name); }},
                          expression);
}

Table where(const Table& table, std::string_view condition) {
  const detail::DefaultFloats floats;
  return detail::rows_where(table, evaluate(table, condition), condition);
}

}  // namespace datafs
