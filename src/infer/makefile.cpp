#include "infer/makefile.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

using text::is_one_of;

constexpr int max_expansions = 2000;
constexpr int max_expansion_depth = 32;
constexpr int max_includes = 32;
constexpr std::size_t max_expanded_length = std::size_t{64} << 10U;

// The first of `wanted` outside parentheses and braces.
std::size_t find_unnested(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && wanted.find(text[i]) != npos) return i;
    if (text[i] == '(' || text[i] == '{') ++depth;
    if ((text[i] == ')' || text[i] == '}') && depth > 0) --depth;
  }
  return npos;
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t comma = 0; comma != npos; text.remove_prefix(std::min(comma + 1, text.size()))) {
    comma = find_unnested(text, ",");
    parts.push_back(text.substr(0, comma));
  }
  return parts;
}

bool is_decided(std::string_view value) {
  return is_known(value) && !text::contains(value, "$(");
}

std::string substituted(std::string_view words, std::string_view from, std::string_view to) {
  const auto [start, end] = text::contains(from, "%") ? cut(from, '%') : std::pair(std::string_view(), from);
  Strings results = text::words(words);
  for (std::string& word : results) {
    if (word.size() < start.size() + end.size() || !word.starts_with(start) || !word.ends_with(end)) continue;
    const std::string stem = word.substr(start.size(), word.size() - start.size() - end.size());
    word = text::contains(from, "%") ? text::replace_all(to, "%", stem) : stem + std::string(to);
  }
  return text::join(results, " ");
}

class Expander {
 public:
  Expander(const Run& run, const Makefile& makefile, Environment local, Strings* commands = nullptr)
      : run_(run), makefile_(makefile), local_(std::move(local)), commands_(commands) {}

  std::string expand(std::string_view text) {
    std::string out;
    ++depth_;
    while (!text.empty() && out.size() < max_expanded_length) {
      const auto [literal, rest] = cut(text, '$');
      out += literal;
      if (rest.empty()) break;
      const bool bracketed = rest[0] == '(' || rest[0] == '{';
      const auto length = bracketed ? std::min(find_unnested(rest.substr(1), ")}"), rest.size() - 1) : 1;
      out += rest[0] == '$' ? "$" : reference(rest.substr(bracketed ? 1 : 0, length));
      text = rest.substr(std::min(rest.size(), bracketed ? length + 2 : 1));
    }
    --depth_;
    return out.size() < max_expanded_length ? out : unresolved_word().text;
  }

 private:
  std::string reference(std::string_view inside) {
    if (++expansions_ > max_expansions || depth_ > max_expansion_depth) return unresolved_word().text;
    if (const auto space = find_unnested(inside, " \t"); space != npos)
      return function(inside.substr(0, space), text::trim(inside.substr(space)));
    const std::string expanded = expand(inside);
    const auto [name, change] = cut(expanded, ':');
    const auto [from, to] = cut(change, '=');
    return change.empty() ? variable(name) : substituted(variable(name), from, to);
  }

  std::string variable(std::string_view name) {
    if (const auto found = local_.find(name); found != local_.end()) return found->second;
    if (const auto found = makefile_.variables.find(name); found != makefile_.variables.end())
      return expand(found->second);
    if (name == "HOME" || name == "TMPDIR") return folder_value(run_, name == "HOME" ? "~" : "tmp").text;
    if (name == "CURDIR" || name == "PWD") return run_.cwd();
    if (const auto inherited = run_.variable(name)) return inherited->text;
    static const Environment built_in{{"MAKE", "make"}, {"CC", "cc"},    {"CXX", "c++"},
                                      {"AR", "ar"},     {"RM", "rm -f"}, {"SHELL", "sh"}};
    return is_known(name) ? value_of(built_in, name) : unresolved_word().text;
  }

  std::string shell(const std::string& command) {
    if (command == "pwd") return run_.cwd();
    if (command == "uname" || command == "uname -s")
      return run_.site().platform == Platform::macos ? "Darwin" : "Linux";
    if (commands_ != nullptr) text::add_once(*commands_, command);
    return "$(" + command + ")";
  }

  std::string function(std::string_view name, std::string_view rest) {
    if (name == "shell") return shell(expand(rest));
    if (is_one_of(name, {"info", "warning", "error", "eval"})) return "";
    Strings parts;
    for (const auto part : split_at_commas(rest)) parts.push_back(expand(part));
    parts.resize(std::max<std::size_t>(parts.size(), 3));
    const bool has_first = !text::trim(parts[0]).empty();
    if (is_one_of(name, {"strip", "sort", "abspath", "realpath"})) return std::string(text::trim(parts[0]));
    if (name == "subst" && !parts[0].empty()) return text::replace_all(parts[2], parts[0], parts[1]);
    if (name == "patsubst") return substituted(parts[2], text::trim(parts[0]), parts[1]);
    if (name == "addprefix") return substituted(parts[1], "%", parts[0] + "%");
    if (name == "filter-out") return parts[1];
    if (name == "dir") return path::parent(parts[0]) + "/";
    if (name == "notdir") return std::string(last_part(parts[0]));
    if (name == "or") return has_first ? parts[0] : parts[1];
    if (name == "if") return has_first ? parts[1] : parts[2];
    if (name == "wildcard") {
      Strings files;
      for (const auto& pattern : text::words(parts[0])) {
        for (const auto& file : matching_files(run_.disk(), path::join(run_.cwd(), pattern))) {
          files.push_back(path::is_within(file, run_.cwd()) ? path::relative(file, run_.cwd()) : file);
        }
      }
      return text::join(files, " ");
    }
    if (name != "call") return unresolved_word().text;
    const Environment outer = local_;
    for (std::size_t i = 1; i < parts.size(); ++i) local_[std::to_string(i)] = parts[i];
    std::string result = variable(text::trim(parts[0]));
    local_ = outer;
    return result;
  }

  const Run& run_;
  const Makefile& makefile_;
  Environment local_;
  Strings* commands_;
  int depth_ = 0;
  int expansions_ = 0;
};

class MakefileReader {
 public:
  MakefileReader(const Run& run, Makefile& makefile, const Environment& overrides)
      : run_(run), makefile_(makefile), overrides_(overrides) {}

  void read(const std::string& content) {
    const std::string joined = text::replace_all(content, "\\\n", " ");
    for (const std::string_view line : text::lines(joined)) {
      if (!defining_.empty()) {
        if (text::trim(line) == "endef") {
          defining_.clear();
        } else {
          makefile_.variables[defining_].append(line).append("\n");
        }
      } else if (line.starts_with('\t') && !targets_.empty()) {
        add_to_recipe(line.substr(1));
      } else if (const auto code = text::trim(cut(line, '#').first);
                 !code.empty() && !conditional(code) && is_active()) {
        statement(code);
      }
    }
  }

 private:
  // An undecided condition leaves every branch active.
  struct Branch {
    bool active = true;
    bool taken = false;
  };

  std::string expand(std::string_view text) {
    return Expander(run_, makefile_, {}, &makefile_.commands_run_when_read).expand(text);
  }

  bool is_active() const {
    return std::all_of(branches_.begin(), branches_.end(), [](const Branch& branch) { return branch.active; });
  }

  std::optional<bool> decide(std::string_view keyword, std::string_view rest) {
    if (keyword.ends_with("def")) return expand("$(" + std::string(rest) + ")").empty() == (keyword == "ifndef");
    if (!rest.starts_with('(') || !rest.ends_with(')')) return std::nullopt;
    const auto sides = split_at_commas(rest.substr(1, rest.size() - 2));
    const std::string left = expand(text::trim(sides.front()));
    const std::string right = expand(text::trim(sides.back()));
    if (!is_decided(left) || !is_decided(right)) return std::nullopt;
    return (left == right) == (keyword == "ifeq");
  }

  bool conditional(std::string_view code) {
    const bool is_else = leading_name(code) == "else" && !branches_.empty();
    if (is_else) code = text::trim(code.substr(4));
    const std::string_view keyword = leading_name(code);
    const bool tests = is_one_of(keyword, {"ifeq", "ifneq", "ifdef", "ifndef"});
    if (keyword == "endif" && !branches_.empty()) branches_.pop_back();
    if (!tests && !is_else) return keyword == "endif";
    if (!is_else) branches_.emplace_back();
    const auto holds = tests ? decide(keyword, text::trim(code.substr(keyword.size()))) : true;
    Branch& branch = branches_.back();
    branch = {!branch.taken && holds != false, branch.taken || holds == true};
    return true;
  }

  void add_to_recipe(std::string_view line) {
    if (!is_active()) return;
    for (const auto& target : targets_) makefile_.rules[target].recipe.emplace_back(line);
  }

  void include(std::string_view names, bool required) {
    for (const auto& name : text::words(expand(names))) {
      const Strings files = matching_files(run_.disk(), path::join(run_.cwd(), name));
      if (required && (files.empty() || includes_ >= max_includes)) text::add_once(makefile_.unseen_includes, name);
      for (const auto& file : files) {
        // A file of secrets is a need, and what it holds is not wanted here.
        if (last_part(file).starts_with(".env")) {
          text::add_once(makefile_.commands_run_when_read, "cat " + text::shell_quote(file));
        } else if (++includes_ <= max_includes) {
          read(run_.disk().read_text(file).value_or(""));
        }
      }
    }
  }

  void assign(std::string_view left, std::string_view value) {
    const auto operation = left.substr(left.find_last_not_of(":?+!") + 1);
    const Strings words = text::words(expand(left.substr(0, left.size() - operation.size())));
    if (words.empty()) return;
    const std::string& name = words.back();
    if (words.size() > 1 && words[0] == "export") text::add_once(makefile_.exported, name);
    if (overrides_.contains(name) || (operation == "?" && (makefile_.variables.contains(name) || run_.variable(name))))
      return;
    std::string stored = operation == "!" ? "$(shell " + std::string(value) + ")" : std::string(value);
    if (operation.starts_with(':')) stored = text::replace_all(expand(value), "$", "$$");
    std::string& slot = makefile_.variables[name];
    slot = operation == "+" ? slot + " " + stored : stored;
  }

  void rule(std::string_view left, std::string_view right) {
    const auto [prerequisites, inline_recipe] = cut(right.substr(right.starts_with(':') ? 1 : 0), ';');
    if (find_unnested(prerequisites, "=") != npos) return;  // a variable for this target alone
    targets_ = text::words(expand(left));
    Strings needed = text::words(expand(prerequisites));
    std::erase(needed, "|");
    for (const auto& target : targets_) {
      Strings& listed = makefile_.rules[target].prerequisites;
      listed.insert(listed.end(), needed.begin(), needed.end());
      if (makefile_.default_goal.empty() && !target.starts_with('.') && !text::contains(target, "%"))
        makefile_.default_goal = target;
    }
    if (!inline_recipe.empty()) add_to_recipe(inline_recipe);
  }

  void statement(std::string_view code) {
    targets_.clear();
    const auto [first, rest] = cut(code, ' ');
    const auto sign = find_unnested(code, ":=");
    if (is_one_of(first, {"include", "-include", "sinclude"})) {
      include(rest, first == "include");
    } else if (first == "define") {
      defining_ = text::trim(rest.substr(0, rest.find_first_of(":=")));
    } else if (sign == npos) {
      for (const auto& name : first == "export" ? text::words(rest) : Strings())
        text::add_once(makefile_.exported, name);
    } else if (const auto equals = code.find_first_not_of(':', sign); equals != npos && code[equals] == '=') {
      assign(code.substr(0, equals), text::trim(code.substr(equals + 1)));
    } else {
      rule(code.substr(0, sign), code.substr(sign + 1));
    }
  }

  const Run& run_;
  Makefile& makefile_;
  const Environment& overrides_;
  std::vector<Branch> branches_;
  Strings targets_;  // of the rule whose recipe is being read
  std::string defining_;
  int includes_ = 0;
};

}  // namespace

Makefile::Makefile(const Run& run, const std::string& file, const Environment& overrides) : variables(overrides) {
  const std::string content = run.disk().read_text(file).value_or("");
  const std::string_view head = std::string_view(content).substr(0, 200);
  generated = text::contains(head, "CMAKE generated file") || text::contains(head, "generated by automake");
  if (generated) return;
  MakefileReader(run, *this, overrides).read(content);
  if (variables.contains(".DEFAULT_GOAL")) default_goal = text::trim(expand(run, "$(.DEFAULT_GOAL)"));
}

std::string Makefile::expand(const Run& run, std::string_view text, const Environment& automatic) const {
  return Expander(run, *this, automatic).expand(text);
}

}  // namespace sandcast::infer
