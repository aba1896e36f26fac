#include "infer/inline_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "infer/code_calls.hpp"
#include "infer/code_options.hpp"
#include "infer/code_program.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_nesting = 64;
constexpr std::size_t max_items = 64;
constexpr std::size_t max_readings_of_function = 12;

// Reads any text: what it does not understand has no value, and reading goes on with the next token.
class Scanner {
 public:
  Scanner(Run& run, Language language, CodeModule entry, Words arguments)
      : run_(run), language_(language), arguments_(arguments), program_(run, language, std::move(entry)) {}

  void scan_program() {
    scan_module(program_.entry());
    while (CodeProgram::Function* function = program_.next_unread()) scan_function(*function, {});
    run_.code = program_.entry().code->view;
    reads_.add_needs(run_, arguments_.subspan(arguments_.empty() ? 0 : 1));
  }

 private:
  // A stretch of a module, or of an expression within one of its strings.
  struct Place {
    const CodeModule* module = nullptr;
    const Tokens* tokens = nullptr;
    std::size_t at = 0;
    std::size_t end = 0;
  };

  CodeValue scan(Place place) {
    const Place outer = std::exchange(here_, place);
    const Source outer_source = std::exchange(run_.setting.source, place.module->source);
    auto outer_code = std::exchange(run_.code, place.module->code->view);
    const std::vector<CodeValue> values = group("");
    run_.code = std::move(outer_code);
    run_.setting.source = outer_source;
    here_ = outer;
    return values.size() == 1 ? values[0] : CodeValue();
  }

  CodeValue scan(const CodeModule& module, TokenRange range) {
    return scan({&module, &module.code->tokens, range.begin, range.end});
  }

  void scan_module(const CodeModule& module) { scan(module, {0, module.code->tokens.size() - 1}); }

  // Gives what it returns.
  CodeValue scan_function(CodeProgram::Function& function, const std::vector<CodeValue>& given) {
    std::string key = "(";
    for (const CodeValue& value : given)
      key.append(value.name).append("=").append(value.text).append(text::join(value.items, ","));
    if (function.is_open || function.read_with.size() >= max_readings_of_function) return {};
    if (const auto [earlier, is_new] = function.read_with.try_emplace(key); !is_new) return earlier->second;

    const CodeFunction& definition = *function.definition;
    std::vector<CodeValue> shadowed;
    for (const auto& name : definition.parameters) shadowed.push_back(std::exchange(variables_[name], {}));
    scan(*function.module, definition.parameter_list);  // which assigns the defaults
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i].name.empty() && i >= definition.parameters.size()) continue;
      (variables_[given[i].name.empty() ? definition.parameters[i] : given[i].name] = given[i]).name.clear();
    }
    function.is_open = true;
    CodeValue outer_result = std::exchange(returned_, {});
    CodeValue result = scan(*function.module, definition.body);
    if (!definition.is_expression) result = returned_;
    returned_ = std::move(outer_result);
    function.is_open = false;
    for (std::size_t i = 0; i < shadowed.size(); ++i) variables_[definition.parameters[i]] = std::move(shadowed[i]);
    result.is_own = result.is_own || definition.kind == CodeFunction::Kind::constructor;
    return function.read_with[key] = std::move(result);
  }

  // A function's body is read when it is called, not where it stands.
  bool skip_definition() {
    const ParsedCode& code = *here_.module->code;
    const CodeFunction* function = here_.tokens == &code.tokens ? code.function_at(here_.at) : nullptr;
    if (function == nullptr || (function->kind == CodeFunction::Kind::main && here_.module->is_entry)) return false;
    here_.at = std::max(here_.at + 1, function->body.end + (is_python() || function->is_expression ? 0 : 1));
    return true;
  }

  const Token& peek(std::size_t ahead = 0) const {
    return here_.at + ahead < here_.end ? (*here_.tokens)[here_.at + ahead] : here_.tokens->back();
  }
  const Token& take() {
    const Token& token = peek();
    ++here_.at;
    return token;
  }
  bool is_python() const { return language_ == Language::python; }

  bool accept(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    ++here_.at;
    return true;
  }

  // The values between commas, up to and including `close`.
  std::vector<CodeValue> group(std::string_view close) {
    std::vector<CodeValue> values;
    if (++nesting_ > max_nesting) {
      run_.add_unknown(Unknown::Kind::limit, fmt::format("code nested more than {} deep", max_nesting));
      here_.at = here_.end;
    }
    for (bool starts_value = true; peek().kind != Token::Kind::end && !accept(close);) {
      if (accept(",")) {
        starts_value = true;
      } else if (!accept(";") && !accept("await") && !accept("new")) {
        CodeValue value = statement(close);
        if (!std::exchange(starts_value, false)) {
          values.back() = {.name = values.back().name};
        } else if (values.size() < max_items) {
          values.push_back(std::move(value));
        }
      }
    }
    --nesting_;
    return values;
  }

  CodeValue statement(std::string_view close) {
    if (skip_definition()) return {};
    if (peek().kind != Token::Kind::name) return expression();
    if (imports() || binding() || returns()) return {};
    const bool is_keyword = is_python() ? close == ")" && peek(1).is("=") : close == "}" && peek(1).is(":");
    if (is_keyword) {
      const std::string name = take().text;
      take();
      CodeValue value = expression();
      value.name = name;
      return value;
    }
    if (peek(1).is("=")) return assign(peek().text, 2);
    const bool is_annotated = peek(1).is(":") && peek(2).kind == Token::Kind::name && peek(3).is("=") &&
                              !text::is_one_of(peek().text, {"else", "try", "except", "finally", "default"});
    if (is_annotated) return assign(peek().text, 4);
    // Objects are not told apart: an attribute has the value that was last given to one of its name.
    if (peek(1).is(".") && peek(3).is("=")) return assign("." + peek(2).text, 4);
    if (peek(1).is("+=")) variables_.erase(peek().text);
    if (peek().is("def") || peek().is("function")) here_.at += peek(1).kind == Token::Kind::name ? 2 : 1;
    CodeValue value = expression();
    if (accept("as")) variables_[take().text] = value;
    return value;
  }

  bool binding() {
    const bool declares = peek().is("const") || peek().is("let");
    if ((peek().is("for") && peek(2).is("in")) || (declares && peek(2).is("of"))) {
      assign(peek(1).text, 3);
    } else if (peek().is("for") && peek(6).is("in") && peek(9).is("walk")) {  // for folder, _, names in os.walk(top)
      assign(peek(1).text, 7);
    } else if (declares && peek(1).is("[")) {
      unpack();
    } else {
      return false;
    }
    return true;
  }

  // Of several values, the last that has a start: a function's fallback comes after its special cases.
  bool returns() {
    if (!accept("return")) return false;
    CodeValue value = expression();
    if (!value.text.starts_with(unresolved_mark) || returned_.text.starts_with(unresolved_mark))
      returned_ = std::move(value);
    return true;
  }

  CodeValue assign(const std::string& name, std::size_t tokens_before_value) {
    here_.at += tokens_before_value;
    CodeValue value = expression();
    variables_[name] = std::move(value);
    return {};
  }

  // const [a, b] = list
  CodeValue unpack() {
    here_.at += 2;
    Strings names;
    while (peek().kind == Token::Kind::name) {
      names.push_back(take().text);
      if (!accept(",")) break;
    }
    if (!accept("]")) {
      group("]");
    } else if (accept("=")) {
      const Strings items = expression().items;
      for (std::size_t i = 0; i < names.size(); ++i)
        variables_[names[i]] = i < items.size() ? CodeValue{items[i]} : CodeValue();
    }
    return {};
  }

  // sys.argv, or Node's list, which starts with its own path and has no name for code given with -e.
  CodeValue own_arguments() const {
    CodeValue list;
    if (!is_python()) list.items.push_back(unresolved_word().text);
    for (const Word& word : arguments_) {
      if (is_python() || &word != arguments_.data() || word.text != "-e") list.items.push_back(word.text);
    }
    return list;
  }

  // Gives the module.
  CodeValue import(const ImportStatement& statement) {
    CodeValue value;
    for (const CodeModule* module : program_.import(statement, *here_.module, value.is_own)) scan_module(*module);
    return value;
  }

  void import_in_python(const ImportStatement& statement) {
    const CodeValue module = import(statement);
    if (!statement.alias.empty()) {
      const std::string first(cut(statement.alias, '.').first);
      variables_[first] = module;
      imported_[first] = {.function = first == statement.alias ? std::string(cut(statement.module, '.').first) : first};
    }
    // The names of these modules' functions are too common to be known without their owner.
    const bool qualifies = text::is_one_of(
        statement.module, {"os", "shutil", "subprocess", "sqlite3", "requests", "httpx", "multiprocessing"});
    for (const auto& [imported, local] : statement.names) {
      imported_[local] = {.owner = qualifies ? statement.module : "", .function = imported, .is_method = qualifies};
      if (module.is_own) variables_[local] = variables_.contains(imported) ? variables_[imported] : module;
    }
  }

  bool imports() {
    if (!peek().is("import") && !peek().is("from")) return false;
    if (is_python()) {
      const auto statements = take_python_imports(*here_.tokens, here_.at);
      for (const auto& statement : statements) import_in_python(statement);
      return !statements.empty();
    }
    if (peek(1).kind != Token::Kind::string) return false;
    const Token& before = (*here_.tokens)[here_.at - (here_.at > 0 ? 1 : 0)];
    take();
    const CodeValue module = import({take().text});
    if (module.is_own && before.kind == Token::Kind::name) variables_[before.text] = module;
    return true;
  }

  CodeCall call_by_name(const Token& token) const {
    if (token.kind != Token::Kind::name) return {};
    const auto found = imported_.find(token.text);
    return found == imported_.end() ? CodeCall{.function = token.text} : found->second;
  }

  CodeValue expression() {
    CodeValue value = postfix();
    while (peek().is("+") || peek().is("/") || peek().is("%") || peek().is("||") || peek().is("??") ||
           peek().is("or")) {
      const std::string operation = take().text;
      const std::string right = postfix().text;
      if (operation == "%") {
        value = {text::replace_all(text::replace_all(value.text, "%s", right), "%d", right)};
      } else if (operation == "+" || operation == "/") {
        value = {.text = value.text + (operation == "/" ? "/" : "") + right, .is_foreign = value.is_foreign};
      } else if (!is_known(value.text)) {
        value = {right};
      }
      if (value.text.size() > max_code_value_length) value = {};
    }
    reads_.note_text(value.text);
    return value;
  }

  CodeValue interpolated(const std::string& source) {
    std::string value;
    for (std::string_view rest = source; !rest.empty() && value.size() <= max_code_value_length;) {
      const auto [literal, more] = cut(rest, interpolation_start);
      const auto [inner, after] = cut(more, interpolation_end);
      value.append(literal);
      if (!more.empty()) {
        const Tokens tokens = tokens_of(inner, language_);
        value += scan({here_.module, &tokens, 0, tokens.size() - 1}).text;
      }
      rest = after;
    }
    return value.size() > max_code_value_length ? CodeValue() : CodeValue{value};
  }

  CodeValue primary() {
    const Token& next = peek();
    if (next.is(",") || next.is(";") || next.kind == Token::Kind::end) return {};
    const Token& token = take();
    if (token.kind == Token::Kind::string) return interpolated(token.text);
    if (token.kind == Token::Kind::number) return {token.text};
    if (token.kind == Token::Kind::name) return variable(token.text);
    if (!token.is("(") && !token.is("[") && !token.is("{")) return {};
    const std::vector<CodeValue> values = group(token.is("(") ? ")" : token.is("[") ? "]" : "}");
    if (token.is("(") && values.size() == 1) return values[0];
    CodeValue list;
    for (const CodeValue& item : values) {
      list.items.push_back(item.text);
      if (token.is("{") && !is_python()) list.keys.push_back(item.name);
    }
    return list;
  }

  CodeValue variable(const std::string& name) {
    const std::string& file = here_.module->file;
    if (name == "__file__" || name == "__dirname") return {name == "__file__" ? file : path::parent(file)};
    if (name == "self" || name == "this") return {.is_own = true};
    // In a module's list of exports a name runs nothing.
    if (is_python() || here_.module->is_entry || !(peek().is(",") || peek().is("}"))) program_.note_name(name);
    const auto found = variables_.find(name);
    return found == variables_.end() ? CodeValue() : found->second;
  }

  CodeValue attribute(const CodeCall& access) {
    const std::string& name = access.function;
    const CodeValue& object = access.receiver;
    program_.note_name(name);
    if (access.owner == "env") return code_variable(run_, name);
    if (access.owner == "meta") return variable(name == "dirname" || name == "dir" ? "__dirname" : "__file__");
    if (const auto key = std::find(object.keys.begin(), object.keys.end(), name); key != object.keys.end())
      return {object.items[static_cast<std::size_t>(key - object.keys.begin())]};
    if (object.is_own) {
      const auto found = variables_.contains("." + name) ? variables_.find("." + name) : variables_.find(name);
      return found == variables_.end() ? CodeValue{.is_own = true} : found->second;
    }
    if (name == "argv" && !is_python()) return own_arguments();
    if (name == "parent") return {object.text + "/.."};
    if (name == "O_RDONLY") return {"r"};
    return name == "name" || name == "path" ? CodeValue{object.text} : CodeValue();
  }

  CodeValue called(const CodeCall& call) {
    if (!call.is_method || call.receiver.is_own) {
      if (CodeProgram::Function* own = program_.function(call.function, call.is_method, *here_.module))
        return scan_function(*own, call.arguments);
    }
    if (call.function == "add_argument" && declared_options_.size() < max_items) declared_options_.push_back(call);
    if (call.function == "parse_args" && is_python() && !arguments_.empty())
      return parsed_options(declared_options_, arguments_.subspan(1));
    CodeValue value = apply_call({run_, language_, reads_, here_.module->code->text}, call);
    const bool imports = !is_python() && (call.function == "require" || call.function == "import");
    return imports && !call.arguments.empty() ? import({call.arguments[0].text}) : value;
  }

  CodeValue indexed(const std::string& owner, const std::vector<CodeValue>& index) const {
    if (index.size() != 1) return {};
    if (owner == "environ" || owner == "env") return code_variable(run_, index[0].text);
    const Strings words = owner == "argv" ? own_arguments().items : Strings();
    const auto number = text::to_integer(index[0].text).value_or(0);
    return number > 0 && number < std::ssize(words) ? CodeValue{words[static_cast<std::size_t>(number)]} : CodeValue();
  }

  CodeValue postfix() {
    if (skip_definition()) return {};
    while (accept("await") || accept("new")) continue;
    if (peek().is(")") || peek().is("]") || peek().is("}")) {
      // A closer that no group is waiting for would otherwise never be passed.
      if (std::exchange(stuck_at_, &peek()) == &peek()) take();
      return {};
    }
    CodeCall call = call_by_name(peek());
    const bool takes_suffix = peek().kind != Token::Kind::symbol || peek().is("(") || peek().is("[");
    CodeValue value = primary();
    while (takes_suffix) {
      if (peek().is(";") && peek(1).is(".")) take();
      if (peek().is(".") && peek(1).kind == Token::Kind::name) {
        take();
        call = {call.function, take().text, true, value};
        value = attribute(call);
      } else if (accept("(")) {
        call.arguments = group(")");
        value = called(call);
        // So that require("path").join is a call on `path`.
        const bool is_module = call.function == "require" && !call.arguments.empty();
        call = {.function =
                    is_module ? std::string(last_part(text::replace_all(call.arguments[0].text, ":", "/"))) : ""};
      } else if (accept("[")) {
        value = indexed(std::exchange(call.function, ""), group("]"));
      } else {
        break;
      }
    }
    return value;
  }

  Run& run_;
  Language language_;
  Words arguments_;
  CodeProgram program_;
  Place here_;
  const Token* stuck_at_ = nullptr;
  CodeValue returned_;
  UnfollowedReads reads_;
  std::vector<CodeCall> declared_options_;
  int nesting_ = 0;
  std::map<std::string, CodeValue> variables_;
  std::map<std::string, CodeCall> imported_;  // what each imported name stands for
};

}  // namespace

void scan_code(Run& run, Language language, const Word& code, Source source, Words arguments) {
  if (text::trim(code.text) == unresolved_word().text) {
    return run.add_unseen_code(fmt::format("the code that {} is given", run.program));
  }
  Run inner(run.inquiry, run.argv, run.child_setting(source));
  inner.program = run.program;
  inner.entry_name = run.entry_name;
  const bool is_file = !arguments.empty() && arguments[0].text != code.text;
  CodeModule entry{run.locate(is_file ? arguments[0].text : "-").value_or(unresolved_word().text), source, true,
                   std::make_shared<const ParsedCode>(code.text, language)};
  Scanner(inner, language, std::move(entry), arguments).scan_program();
}

}  // namespace sandcast::infer
