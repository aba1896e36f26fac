#include "shell/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace sandcast::shell {
namespace {

using Number = std::optional<std::int64_t>;

struct Operator {
  std::string_view spelling;
  int precedence;
};

// Longer spellings come before their prefixes.
constexpr std::array<Operator, 19> binary_operators{{{"||", 1},
                                                     {"&&", 2},
                                                     {"==", 6},
                                                     {"!=", 6},
                                                     {"<=", 7},
                                                     {">=", 7},
                                                     {"<<", 8},
                                                     {">>", 8},
                                                     {"**", 11},
                                                     {"|", 3},
                                                     {"^", 4},
                                                     {"&", 5},
                                                     {"<", 7},
                                                     {">", 7},
                                                     {"+", 9},
                                                     {"-", 9},
                                                     {"*", 10},
                                                     {"/", 10},
                                                     {"%", 10}}};

Number wrapped(std::uint64_t bits) {
  return static_cast<std::int64_t>(bits);
}

Number power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent > 0; exponent >>= 1U, base *= base) {
    if ((exponent & 1U) != 0) result *= base;
  }
  return wrapped(result);
}

Number operate(std::string_view op, Number left, Number right) {
  if (op == "&&" && (left == 0 || right == 0)) return 0;
  if (op == "||" && (left.value_or(0) != 0 || right.value_or(0) != 0)) return 1;
  if (!left || !right) return std::nullopt;
  const auto a = static_cast<std::uint64_t>(*left);
  const auto b = static_cast<std::uint64_t>(*right);
  if (op == "&&" || op == "||") return op == "&&";
  if (op == "**") return *right < 0 ? std::nullopt : power(a, b);
  if (op == "<<") return wrapped(a << (b & 63U));
  if (op == ">>") return *left >> (b & 63U);
  if (op == "<=") return *left <= *right;
  if (op == ">=") return *left >= *right;
  switch (op[0]) {
    case '=': return a == b;
    case '!': return a != b;
    case '<': return *left < *right;
    case '>': return *left > *right;
    case '|': return wrapped(a | b);
    case '^': return wrapped(a ^ b);
    case '&': return wrapped(a & b);
    case '+': return wrapped(a + b);
    case '-': return wrapped(a - b);
    case '*': return wrapped(a * b);
    default: break;
  }
  if (b == 0) return std::nullopt;
  if (*right == -1) return op == "/" ? wrapped(0 - a) : 0;  // the one division that overflows
  return op == "/" ? *left / *right : *left % *right;
}

Number literal(std::string_view digits) {
  std::int64_t base = digits.starts_with('0') ? 8 : 10;
  if (const auto hash = digits.find('#'); hash != std::string_view::npos) {
    base = text::to_integer(digits.substr(0, hash)).value_or(0);
    digits.remove_prefix(hash + 1);
  } else if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  }
  if (base < 2 || base > 36) return std::nullopt;
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value, static_cast<int>(base));
  return parsed.ec == std::errc() && parsed.ptr == digits.data() + digits.size() ? wrapped(value) : std::nullopt;
}

class Calculator {
 public:
  Calculator(std::string_view text, Context& context) : rest_(text), context_(context) {}

  Number whole() {
    if (text::trim(rest_).empty()) return 0;
    const Number value = sequence();
    return text::trim(rest_).empty() && !wrong_ ? value : std::nullopt;
  }

 private:
  // Whether the operand being read is evaluated, as the right side of && may not be.
  enum class Runs : std::uint8_t { yes, maybe, no };

  bool take(std::string_view token) {
    rest_ = text::trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  template <class Read>
  Number guarded(Number condition, bool runs_when, Read read) {
    const Runs outer = runs_;
    runs_ = std::max(outer, !condition ? Runs::maybe : (*condition != 0) == runs_when ? Runs::yes : Runs::no);
    const Number value = read();
    runs_ = outer;
    return value;
  }

  Number sequence() {
    Number value = choice();
    while (take(",")) value = choice();
    return value;
  }

  Number choice() {
    const Number condition = binary(1);
    if (!take("?")) return condition;
    const Budget::Level level(context_.budget);
    const Number first = guarded(condition, true, [&] { return sequence(); });
    wrong_ = !take(":") || wrong_;
    const Number second = guarded(condition, false, [&] { return choice(); });
    return !condition ? std::nullopt : *condition != 0 ? first : second;
  }

  Number binary(int lowest) {
    Number left = unary();
    for (;;) {
      rest_ = text::trim(rest_);
      const auto* op = std::find_if(binary_operators.begin(), binary_operators.end(),
                                    [&](const Operator& each) { return rest_.starts_with(each.spelling); });
      if (op == binary_operators.end() || op->precedence < lowest) return left;
      rest_.remove_prefix(op->spelling.size());
      const Budget::Level level(context_.budget);
      const auto read = [&] { return binary(op->precedence + (op->spelling == "**" ? 0 : 1)); };
      const Number right = op->precedence <= 2 ? guarded(left, op->spelling == "&&", read) : read();
      left = operate(op->spelling, left, right);
    }
  }

  Number unary() {
    const Budget::Level level(context_.budget);
    context_.budget.spend(Budget::record);
    rest_ = text::trim(rest_);
    for (const std::string_view step : {"++", "--"}) {
      if (rest_.starts_with(step) && name_length(rest_.substr(2)) > 0 && take(step)) return variable(step.substr(1));
    }
    if (take("+")) return unary();
    if (take("-")) return operate("-", 0, unary());
    if (take("!")) return operate("==", 0, unary());
    if (take("~")) return operate("^", -1, unary());
    if (take("(")) {
      const Number value = sequence();
      wrong_ = !take(")") || wrong_;
      return value;
    }
    if (name_length(rest_) > 0) return variable("");
    const auto in_number = [](char c) { return is_name_character(c) || c == '#' || c == unresolved_mark; };
    const std::string_view digits(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), in_number));
    rest_.remove_prefix(digits.size());
    wrong_ = wrong_ || digits.empty();
    return literal(digits);
  }

  // `step` is the + or - of a ++ or -- in front.
  Number variable(std::string_view step) {
    const std::string_view name = rest_.substr(0, name_length(rest_));
    rest_.remove_prefix(name.size());
    const bool element = take("[");
    if (element) {
      sequence();
      wrong_ = !take("]") || wrong_;
    }
    const auto load = [&] { return element ? std::nullopt : calculate(context_.value(name).text, context_); };
    const auto save = [&](Number value) {
      const Word word = value && runs_ == Runs::yes ? Word{std::to_string(*value)} : unresolved();
      if (runs_ != Runs::no && element) context_.assign_element(name, unresolved(), word);
      if (runs_ != Runs::no && !element) context_.assign(name, word);
      return value;
    };
    if (!step.empty()) return save(operate(step, load(), 1));
    for (const std::string_view after : {"++", "--"}) {
      if (!take(after)) continue;
      const Number old = load();
      save(operate(after.substr(1), old, 1));
      return old;
    }
    if (!rest_.starts_with("==") && take("=")) return save(choice());
    for (const std::string_view op : {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}) {
      if (!take(op)) continue;
      const Number old = load();
      return save(operate(op.substr(0, op.size() - 1), old, choice()));
    }
    return load();
  }

  std::string_view rest_;
  Context& context_;
  Runs runs_ = Runs::yes;
  bool wrong_ = false;
};

}  // namespace

std::optional<std::int64_t> calculate(std::string_view expression, Context& context) {
  context.budget.spend(expression.size());
  return Calculator(expression, context).whole();
}

}  // namespace sandcast::shell
