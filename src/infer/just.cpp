// Follows a justfile's recipes.
#include <algorithm>
#include <set>

#include "base/path.hpp"
#include "infer/code_calls.hpp"
#include "infer/handlers.hpp"
#include "infer/scripts.hpp"
#include "infer/templates.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_imports = 16;
constexpr int max_lookups = 500;

struct Recipe {
  struct Parameter {
    std::string name;
    std::vector<Token> fallback;
    bool takes_rest = false;
  };
  std::vector<Parameter> parameters;
  std::vector<std::vector<Token>> dependencies;  // each a name and its arguments
  std::string body;
  Strings attributes;
};

struct Justfile {
  std::map<std::string, std::vector<Token>> variables;
  Strings exported;
  std::multimap<std::string, Recipe> recipes;  // one for each platform
  Environment aliases;
  std::string first;
  bool loads_dotenv = false;
};

// Names may hold "-", which the tokenizer would take for a sign.
std::vector<Token> just_tokens(std::string_view line) {
  std::vector<Token> tokens;
  bool joins = false;
  for (Token& token : tokens_of(line, Language::python)) {
    const bool is_dash = token.is("-");
    if (!tokens.empty() && tokens.back().kind == Token::Kind::name && (joins || is_dash)) {
      tokens.back().text += token.text;
    } else if (token.kind != Token::Kind::end && !token.is("@")) {
      tokens.push_back(std::move(token));
    }
    joins = is_dash;
  }
  return tokens;
}

Recipe read_header(const std::vector<Token>& tokens) {
  Recipe recipe;
  std::size_t at = 1;
  for (; at < tokens.size() && !tokens[at].is(":"); ++at) {
    if (tokens[at - 1].is("=") && !recipe.parameters.empty()) {
      recipe.parameters.back().fallback = {tokens[at]};
    } else if (tokens[at].kind == Token::Kind::name) {
      recipe.parameters.push_back({tokens[at].text, {}, tokens[at - 1].is("*") || tokens[at - 1].is("+")});
    }
  }
  for (bool grouped = false; ++at < tokens.size();) {
    if (tokens[at].is("(") || (!grouped && tokens[at].kind == Token::Kind::name)) recipe.dependencies.emplace_back();
    if (tokens[at].kind != Token::Kind::symbol && !recipe.dependencies.empty())
      recipe.dependencies.back().push_back(tokens[at]);
    grouped = tokens[at].is("(") || (grouped && !tokens[at].is(")"));
  }
  return recipe;
}

void read_justfile(const Disk& disk, const std::string& file, Justfile& justfile, int& imports) {
  const std::string content = disk.read_text(file).value_or("");
  Recipe* open = nullptr;
  Strings attributes;
  for (const std::string_view line : text::lines(content)) {
    if (line.empty() || is_space(line[0])) {
      if (open != nullptr && !line.empty()) open->body.append(line).append("\n");
      continue;
    }
    const std::vector<Token> tokens = just_tokens(line);
    if (tokens.empty()) continue;
    open = nullptr;
    const auto colon = std::find_if(tokens.begin(), tokens.end(), [](const Token& token) { return token.is(":"); });
    if (tokens[0].is("[")) {
      for (const Token& token : tokens) attributes.push_back(token.text);
    } else if (tokens[0].is("set") && tokens.size() > 1 && tokens[1].text.starts_with("dotenv")) {
      justfile.loads_dotenv = !tokens.back().is("false");
    } else if (tokens[0].is("import") && colon == tokens.end()) {
      if (++imports <= max_imports)
        read_justfile(disk, path::join(path::parent(file), tokens.back().text), justfile, imports);
    } else if (colon == tokens.end() || colon == tokens.begin()) {
      continue;
    } else if (colon + 1 != tokens.end() && colon[1].is("=")) {
      const std::string& name = (colon - 1)->text;
      if (tokens[0].is("alias")) justfile.aliases[name] = tokens.back().text;
      if (tokens[0].is("export")) justfile.exported.push_back(name);
      justfile.variables[name].assign(colon + 2, tokens.end());
    } else {
      open = &justfile.recipes.emplace(tokens[0].text, read_header(tokens))->second;
      open->attributes = std::exchange(attributes, {});
      if (justfile.first.empty()) justfile.first = tokens[0].text;
    }
  }
}

class Recipes {
 public:
  Recipes(Run& run, const Justfile& justfile, std::string folder)
      : run_(run), justfile_(justfile), folder_(std::move(folder)) {}

  void override_variable(std::string_view name, std::string_view value) { overrides_[std::string(name)] = value; }

  // Takes the recipe's arguments off the front of `words`.
  void follow(const std::string& called, Strings& words) {
    const std::string alias = value_of(justfile_.aliases, called);
    const std::string& name = alias.empty() ? called : alias;
    const Recipe* recipe = find(name);
    if (recipe == nullptr) {
      words.clear();
      return run_.add_unseen_code("just " + name);
    }
    Environment local = overrides_;
    for (const auto& parameter : recipe->parameters) {
      const auto end = parameter.takes_rest || words.empty() ? words.end() : words.begin() + 1;
      local[parameter.name] =
          words.empty() ? evaluate(parameter.fallback, local) : text::join(Strings(words.begin(), end), " ");
      words.erase(words.begin(), end);
    }
    run_.inquiry.follow_once("just " + name, folder_, [&] {
      for (const auto& dependency : recipe->dependencies) {
        Strings given;
        for (std::size_t i = 1; i < dependency.size(); ++i) given.push_back(evaluate({dependency[i]}, local));
        if (!dependency.empty() && done_.insert(dependency[0].text + " " + text::join(given, " ")).second)
          follow(dependency[0].text, given);
      }
      follow_body(*recipe, local);
    });
  }

 private:
  const Recipe* find(const std::string& name) const {
    const auto [first, last] = justfile_.recipes.equal_range(name);
    for (auto each = first; each != last; ++each) {
      const auto is_for = [&](std::string_view platform) { return text::is_one_of(platform, each->second.attributes); };
      if (is_for(name_of(run_.site().platform)) || is_for("unix") ||
          !(is_for("linux") || is_for("macos") || is_for("windows")))
        return &each->second;
    }
    return nullptr;
  }

  std::string call(const std::string& function, const Strings& arguments) const {
    if (function.starts_with("justfile_dir") || function.starts_with("source_dir")) return folder_;
    if (function.starts_with("home_dir")) return run_.site().home;
    if (!function.starts_with("env") || arguments.empty()) return unresolved_word().text;
    const std::string value = code_variable(run_, arguments[0]).text;
    return is_known(value) || arguments.size() < 2 ? value : arguments[1];
  }

  // Strings, names and calls, joined by + and /. Anything else has no value.
  std::string evaluate(const std::vector<Token>& tokens, const Environment& local) {
    std::string value;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      if (token.kind == Token::Kind::string || token.is("/")) {
        value += token.text;
      } else if (token.kind == Token::Kind::name && i + 1 < tokens.size() && tokens[i + 1].is("(")) {
        Strings arguments;
        for (i += 2; i < tokens.size() && !tokens[i].is(")"); ++i) {
          if (!tokens[i].is(",")) arguments.push_back(evaluate({tokens[i]}, local));
        }
        value += call(token.text, arguments);
      } else if (local.contains(token.text)) {
        value += value_of(local, token.text);
      } else if (justfile_.variables.contains(token.text) && ++lookups_ < max_lookups) {
        value += evaluate(justfile_.variables.at(token.text), overrides_);
      } else if (!token.is("+")) {
        return unresolved_word().text;
      }
    }
    return value;
  }

  void follow_body(const Recipe& recipe, const Environment& local) {
    Setting setting = run_.child_setting(Source::project_file);
    if (!text::is_one_of("no-cd", recipe.attributes)) setting.cwd = {folder_};
    for (const auto& name : justfile_.exported)
      setting.environment[name] = {evaluate({{Token::Kind::name, name}}, overrides_)};
    const std::size_t indent = recipe.body.find_first_not_of(" \t");
    const std::string filled =
        fill_braces(recipe.body, [&](std::string_view inside) { return evaluate(just_tokens(inside), local); });
    const bool is_script = text::trim(filled).starts_with("#!");
    const std::string body = is_script ? filled : text::replace_all(filled, "\\\n", " ");
    std::string script;
    for (const std::string_view line : text::lines(body)) {
      const std::size_t start = std::min(is_script ? indent : line.find_first_not_of("@- \t"), line.size());
      if (is_script) {
        script.append(line.substr(start)).append("\n");
      } else {
        run_.inquiry.follow_text(line.substr(start), setting);
      }
    }
    if (!is_script) return;
    Run inner(run_.inquiry, run_.argv, setting);
    follow_source(inner, {script}, std::vector<Word>{{"a just recipe"}}, Interpreter::itself, Source::project_file);
  }

  Run& run_;
  const Justfile& justfile_;
  std::string folder_;
  Environment overrides_;
  std::set<std::string> done_;
  int lookups_ = 0;
};

std::optional<std::string> find_justfile(const Run& run) {
  if (const Word* named = run.arguments.value("--justfile")) {
    const auto file = run.locate(named->text);
    return file && run.has_checkout() && run.disk().is_file(*file) ? file : std::nullopt;
  }
  for (const char* name : {"justfile", "Justfile", ".justfile"}) {
    if (const auto folder = run.nearest(name)) return path::join(*folder, name);
  }
  return std::nullopt;
}

}  // namespace

void handle_just(Run& run) {
  if (run.dry_run) return;
  Strings words;
  for (const Word& operand : run.arguments.operands) words.push_back(operand.text);
  const auto first_recipe = std::find_if_not(words.begin(), words.end(), is_assignment);
  const auto file = find_justfile(run);
  if (!file) return follow_unseen_task(run, first_recipe == words.end() ? "default" : *first_recipe);
  const auto justfile = run.inquiry.remember("just " + *file, [&] {
    Justfile read;
    int imports = 0;
    read_justfile(run.disk(), *file, read, imports);
    return read;
  });
  if (justfile->loads_dotenv) run.use("@dotenv");
  Recipes recipes(run, *justfile, path::parent(*file));
  for (auto word = words.begin(); word != first_recipe; ++word)
    recipes.override_variable(cut(*word, '=').first, cut(*word, '=').second);
  words.erase(words.begin(), first_recipe);
  if (words.empty()) words.push_back(justfile->first);
  while (!words.empty()) {
    const std::string name = words.front();
    words.erase(words.begin());
    recipes.follow(name, words);
  }
}

}  // namespace sandcast::infer
