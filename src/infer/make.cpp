// Follows make's goals through their prerequisites to their recipes.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/path.hpp"
#include "infer/handlers.hpp"
#include "infer/makefile.hpp"
#include "infer/scripts.hpp"

namespace sandcast::infer {
namespace {

// The files of one pattern rule all need the same, so a few stand for the rest.
constexpr int max_uses_of_a_pattern = 3;

class Goals {
 public:
  Goals(Run& run, const Makefile& makefile, Setting setting)
      : run_(run), makefile_(makefile), setting_(std::move(setting)) {}

  void follow(const std::string& target) {
    if (!done_.insert(target).second) return;
    const auto own = makefile_.rules.find(target);
    MakeRule rule = own == makefile_.rules.end() ? MakeRule() : own->second;
    const std::string stem = rule.recipe.empty() && !is_phony(target) ? apply_pattern(target, rule) : "";
    if (rule.prerequisites.empty() && (rule.recipe.empty() || is_up_to_date(target))) return;
    run_.inquiry.follow_once("make " + target, run_.cwd(), [&] {
      for (const auto& prerequisite : rule.prerequisites) follow(prerequisite);
      follow_recipe(target, stem, rule);
    });
  }

 private:
  bool exists(const std::string& file) const { return run_.disk().exists(path::join(run_.cwd(), file)); }

  bool is_phony(const std::string& target) const {
    const auto phony = makefile_.rules.find(".PHONY");
    return phony != makefile_.rules.end() && text::is_one_of(target, phony->second.prerequisites);
  }

  bool is_up_to_date(const std::string& target) const {
    return run_.inquiry.command().disk_is_current && !run_.arguments.has("-B") && !is_phony(target) && exists(target);
  }

  // Adds the first pattern rule that fits, and gives its stem.
  std::string apply_pattern(const std::string& target, MakeRule& rule) {
    for (const auto& [pattern, general] : makefile_.rules) {
      const auto [start, end] = cut(pattern, '%');
      const std::size_t fixed = start.size() + end.size();
      if (fixed == pattern.size() || general.recipe.empty() || target.size() <= fixed) continue;
      if (!target.starts_with(start) || !target.ends_with(end)) continue;
      std::string stem = target.substr(start.size(), target.size() - fixed);
      Strings needed;
      for (const auto& each : general.prerequisites) needed.push_back(text::replace_all(each, "%", stem));
      if (!needed.empty() && !exists(needed[0]) && !makefile_.rules.contains(needed[0])) continue;
      if (!needed.empty() && ++pattern_uses_[pattern] > max_uses_of_a_pattern) break;
      rule.prerequisites.insert(rule.prerequisites.begin(), needed.begin(), needed.end());
      rule.recipe = general.recipe;
      return stem;
    }
    return "";
  }

  void follow_recipe(const std::string& target, const std::string& stem, const MakeRule& rule) {
    const std::string all = text::join(rule.prerequisites, " ");
    const Environment automatic{{"@", target},
                                {"^", all},
                                {"?", all},
                                {"*", stem},
                                {"<", rule.prerequisites.empty() ? "" : rule.prerequisites[0]},
                                {"@D", text::contains(target, "/") ? path::parent(target) : "."}};
    std::string script;
    const bool one_shell = makefile_.rules.contains(".ONESHELL");
    for (const auto& written : rule.recipe) {
      const std::string expanded = makefile_.expand(run_, written, automatic);
      for (std::string_view line : text::lines(expanded)) {
        line.remove_prefix(std::min(line.find_first_not_of("@-+ \t"), line.size()));
        if (one_shell) {
          script.append(line).append("\n");
        } else {
          run_.inquiry.follow_text(line, setting_);
        }
      }
    }
    if (one_shell) run_.inquiry.follow_text(script, setting_);
  }

  Run& run_;
  const Makefile& makefile_;
  Setting setting_;
  std::set<std::string> done_;
  std::map<std::string, int> pattern_uses_;
};

std::optional<std::string> find_makefile(const Run& run) {
  if (!run.has_checkout()) return std::nullopt;
  const Word* named = run.arguments.value("-f");
  for (const auto& name : named != nullptr ? Strings{named->text} : Strings{"GNUmakefile", "makefile", "Makefile"}) {
    if (std::string file = path::join(run.cwd(), name); run.disk().is_file(file)) return file;
  }
  return std::nullopt;
}

}  // namespace

void handle_make(Run& run) {
  Environment overrides;
  Strings goals;
  Setting setting = run.child_setting(Source::project_file);
  for (const Word& operand : run.arguments.operands) {
    const auto [name, value] = cut(operand.text, '=');
    if (is_assignment(operand.text)) {
      overrides[std::string(name)] = value;
      setting.environment[std::string(name)] = {std::string(value)};
    } else if (!text::to_integer(operand.text) && operand.known()) {  // else the count after -j
      goals.push_back(operand.text);
    } else if (!run.arguments.has("-j")) {
      follow_unseen_task(run, operand.text);
    }
  }
  if (const Word* named = run.arguments.value("-f");
      named != nullptr && text::is_one_of(named->text, {"-", "/dev/stdin"}))
    return run.add_unseen_code("what make reads from its input");
  const auto file = find_makefile(run);
  std::string key = fmt::format("make {} {} in {}", name_of(run.site().platform), file.value_or(""), run.cwd());
  for (const auto& [name, value] : setting.environment)
    key += fmt::format("\n{} {}={}", overrides.contains(name), name, value.text);
  const auto makefile = file ? run.inquiry.remember(key, [&] { return Makefile(run, *file, overrides); }) : nullptr;
  if (!makefile || makefile->generated) {
    for (const auto& goal : goals.empty() ? Strings{"all"} : goals) {
      if (!run.dry_run) follow_unseen_task(run, makefile && !text::contains(goal, "install") ? "build" : goal);
    }
    return;
  }
  for (const auto& command : makefile->commands_run_when_read) run.inquiry.follow_text(command, setting);
  if (run.dry_run) return;
  for (const auto& name : makefile->unseen_includes) run.add_unknown(Unknown::Kind::script, name);
  for (const auto& name : makefile->exported) {
    const std::string value = makefile->expand(run, "$(" + name + ")");
    setting.environment[name] = text::contains(value, "$(") ? unresolved_word() : Word{value};
  }
  Goals followed(run, *makefile, std::move(setting));
  for (const auto& goal : goals.empty() ? Strings{makefile->default_goal} : goals) followed.follow(goal);
}

}  // namespace sandcast::infer
