#include "shell/conditions.hpp"

#include "base/glob.hpp"
#include "shell/arithmetic.hpp"
#include "shell/listings.hpp"

namespace sandcast::shell {
namespace {

bool is_comparison(std::string_view op) {
  return text::is_one_of(
      op, {"=", "==", "!=", "=~", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"});
}

Status is_not_empty(const Word& word) {
  if (is_listed_file(word.text)) return Status::undecided;
  if (word.text.find_first_not_of(unresolved_mark) != std::string::npos) return Status::success;
  return word.text.empty() ? Status::failure : Status::undecided;
}

Status both(Status one, Status other) {
  if (one == Status::failure || other == Status::failure) return Status::failure;
  return one == Status::success ? other : Status::undecided;
}

class Test {
 public:
  Test(std::span<const Word> words, TestSyntax syntax, Context& context)
      : rest_(words), doubled_(syntax == TestSyntax::doubled), context_(context) {}

  Status whole() {
    if (rest_.empty()) return Status::failure;
    const Status status = any();
    return rest_.empty() && !wrong_ ? status : Status::undecided;
  }

 private:
  const Word& next() {
    const Word& word = rest_[0];
    rest_ = rest_.subspan(1);
    return word;
  }

  bool take(std::string_view word) {
    if (rest_.empty() || rest_[0].text != word) return false;
    next();
    return true;
  }

  Status any() {
    Status status = all();
    while (take(doubled_ ? "||" : "-o")) status = negate(both(negate(status), negate(all())));
    return status;
  }

  Status all() {
    Status status = primary();
    while (take(doubled_ ? "&&" : "-a")) status = both(status, primary());
    return status;
  }

  Status primary() {
    const Budget::Level level(context_.budget);
    if (rest_.empty()) {
      wrong_ = true;
      return Status::undecided;
    }
    const Word& first = next();
    if (rest_.size() >= 2 && is_comparison(rest_[0].text)) {
      const Word& op = next();
      return compare(first, op.text, next());
    }
    if (rest_.empty()) return is_not_empty(first);
    if (first.text == "!") return negate(primary());
    if (first.text == "(") {
      const Status status = any();
      wrong_ = !take(")") || wrong_;
      return status;
    }
    if (first.text.size() == 2 && first.text[0] == '-') return examine(first.text[1], next());
    return is_not_empty(first);
  }

  Status compare(const Word& left, std::string_view op, const Word& right) {
    if (!is_exact(left) || !is_exact(right)) return Status::undecided;
    if (op == "=" || op == "==" || op == "!=") {
      const Status equal = doubled_ ? decide_match(left, right, context_.budget) : status_of(left == right);
      return op == "!=" ? negate(equal) : equal;
    }
    const auto number = [&](const Word& word) {
      return doubled_ ? calculate(word.text, context_) : text::to_integer(text::trim(word.text));
    };
    if (!text::is_one_of(op, {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})) return Status::undecided;
    const auto a = number(left);
    const auto b = number(right);
    if (!a || !b) return Status::undecided;
    if (*a == *b) return status_of(op == "-eq" || op == "-le" || op == "-ge");
    return status_of(op == "-ne" || op[1] == (*a < *b ? 'l' : 'g'));
  }

  Status examine(char option, const Word& operand) {
    if (option == 'n') return is_not_empty(operand);
    if (option == 'z') return negate(is_not_empty(operand));
    if (std::string_view("efdrwxsSp").find(option) == std::string_view::npos) return Status::undecided;
    if (operand.text.empty()) return Status::failure;
    const Word path = absolute(operand, context_.state.cwd);
    const auto kind = is_exact(path) ? context_.files.kind(path.text) : std::nullopt;
    if (!kind) return Status::undecided;
    if (option == 'f') return status_of(kind == FileKind::file);
    if (option == 'd') return status_of(kind == FileKind::directory);
    if (kind == FileKind::missing) return Status::failure;
    return option == 'e' ? Status::success : Status::undecided;
  }

  std::span<const Word> rest_;
  bool doubled_;
  Context& context_;
  bool wrong_ = false;
};

}  // namespace

Status decide_test(std::span<const Word> operands, TestSyntax syntax, Context& context) {
  return Test(operands, syntax, context).whole();
}

Status decide_match(const Word& subject, const Word& pattern, Budget& budget) {
  if (pattern.text == "*") return Status::success;
  if (!is_exact(subject) || !is_exact(pattern) || pattern.text.size() > max_matched_bytes) return Status::undecided;
  budget.spend((glob::has_wildcard(pattern.text) ? subject.text.size() + 1 : 1) * pattern.text.size());
  return status_of(glob::matches(pattern.text, subject.text));
}

std::optional<std::string> locate_program(const Word& name, Context& context) {
  if (!context.scope.disk_is_current || !is_exact(name) || name.text.empty()) return std::nullopt;
  const std::string search_path = text::contains(name.text, "/") ? "." : context.value("PATH").text;
  bool certain = true;
  for (const auto folder : text::split(search_path, ':')) {
    const Word path = absolute(name, absolute({std::string(folder)}, context.state.cwd));
    context.budget.spend(Budget::record + path.text.size());
    const auto found = path.known() ? context.files.has_program(path.text) : std::nullopt;
    if (found == true) return path.text;
    certain = certain && found;
  }
  return certain ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace sandcast::shell
