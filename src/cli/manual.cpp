#include "cli/manual.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/help.hpp"

namespace sandcast::cli {
namespace {

using Commands = std::vector<Command>;

bool is_named(const Option& option) {
  return option.name.starts_with('-');
}

bool is_flag(const Option& option) {
  return std::holds_alternative<bool*>(option.value);
}

bool takes_file(const Option& option) {
  return text::is_one_of(option.value_name, {"FILE", "PATH"});
}

bool takes_folder(const Option& option) {
  return option.value_name == "DIR";
}

// One line of text that roff prints as it stands.
std::string roff(std::string_view plain) {
  std::string line = text::with_backslashes(text::replace_all(plain, "\\", "\\e"), "-");
  line = text::replace_all(text::replace_all(line, "'", "\\(aq"), "`", "\\(ga");
  return (line.starts_with('.') ? "\\&" : "") + line + "\n";
}

std::string man_option(const Option& option) {
  const std::string term = is_named(option) ? option.name + " " + option.value_name : option.value_name;
  const std::string choices = option.choices.empty() ? "" : " (" + text::join(option.choices, ", ") + ")";
  return ".TP\n.B " + roff(text::trim(term)) + roff(option.help + choices);
}

// Options that most commands declare alike are described once.
bool is_common(const Option& option, const Commands& commands) {
  const auto declares = [&](const Command& command) {
    return std::any_of(command.options.begin(), command.options.end(),
                       [&](const Option& other) { return other.name == option.name && other.help == option.help; });
  };
  return 2 * static_cast<std::size_t>(std::count_if(commands.begin(), commands.end(), declares)) > commands.size();
}

std::string man_page(const Commands& commands) {
  std::string page =
      ".TH SANDCAST 1 \"\" \"sandcast " SANDCAST_VERSION
      "\"\n.nh\n.ad l\n"
      ".SH NAME\nsandcast \\- cast a sandbox policy from your coding agent's history\n"
      ".SH SYNOPSIS\n.B sandcast\n[COMMAND] [OPTIONS]\n"
      ".SH DESCRIPTION\nsandcast learns a sandbox policy from your coding agent's history, forecasts what it breaks,\n"
      "and proves the forecast in a real sandbox.\nYour history stays on this machine.\nWith no command it runs\n.BR " +
      commands.at(0).name + " .\n.SH COMMANDS\n";
  Strings common;
  for (const auto& command : commands) {
    page += ".SS " + roff(usage_of(command));
    std::string_view separator;
    for (const auto paragraph : text::lines(command.description.empty() ? command.summary : command.description)) {
      if (paragraph.empty()) continue;
      page.append(separator).append(roff(paragraph));
      separator = ".PP\n";
    }
    Strings common_names;
    for (const auto& option : command.options) {
      if (is_common(option, commands)) {
        text::add_once(common, man_option(option));
        common_names.push_back(option.name);
      } else {
        page += man_option(option);
      }
    }
    if (!common_names.empty()) page += ".PP\n" + roff("Common options: " + text::join(common_names, ", ") + ".");
    page += ".PP\n.RS 4\n.nf\n";
    for (const auto& example : command.examples) page += roff(example);
    page += ".fi\n.RE\n";
  }
  return page + ".SH COMMON OPTIONS\n" + text::join(common, "") +
         ".SH EXIT STATUS\n0 when done, 1 when a check or probe failed, 2 after a usage or input error.\n"
         ".B sandcast run\npasses on the status of its command, and gives 125 for a failure of its own.\n";
}

std::string bash_completion(const Commands& commands) {
  Strings names;
  std::string options;
  std::string values;
  for (const auto& command : commands) {
    names.push_back(command.name);
    options += "    " + command.name + ") words='--help";
    for (const auto& option : command.options) {
      if (!is_named(option)) continue;
      options += " " + option.name;
      if (is_flag(option)) continue;
      const std::string source = takes_file(option)     ? "-f"
                                 : takes_folder(option) ? "-d"
                                                        : "-W '" + text::join(option.choices, " ") + "'";
      values += fmt::format("    {}:{}) _sandcast_offer {}; return ;;\n", command.name, option.name, source);
    }
    options += "' ;;\n";
  }
  return fmt::format(R"sh(# bash completion for sandcast

_sandcast_offer() {{
  local word
  if [[ $1 != -W ]]; then compopt -o filenames 2>/dev/null; fi
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen "$@" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}

_sandcast() {{
  local command=${{COMP_WORDS[1]}} words='' i
  COMPREPLY=()
  if [[ $command == -* ]]; then
    command={0}
  elif ((COMP_CWORD == 1)); then
    _sandcast_offer -W '{1}'
    return
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${{COMP_WORDS[i]}} != -- ]]; then continue; fi
    if ((i + 1 == COMP_CWORD)); then _sandcast_offer -c; else _sandcast_offer -f; fi
    return
  done
  case $command:${{COMP_WORDS[COMP_CWORD - 1]}} in
{2}  esac
  case $command in
{3}  esac
  _sandcast_offer -W "$words"
}}

complete -F _sandcast sandcast
)sh",
                     names.at(0), text::join(names, " "), values, options);
}

std::string zsh_argument(const Option& option) {
  const std::string repeats = std::holds_alternative<Strings*>(option.value) ? "*" : "";
  if (!is_named(option))
    return repeats.empty() ? "::" + option.value_name + ": " : "*::" + option.value_name + ":_normal";
  const std::string help = "[" + text::with_backslashes(option.help, "\\[]:") + "]";
  if (is_flag(option)) return option.name + help;
  const std::string action = takes_file(option)       ? "_files"
                             : takes_folder(option)   ? "_files -/"
                             : option.choices.empty() ? " "
                                                      : "(" + text::join(option.choices, " ") + ")";
  return repeats + option.name + "=" + help + ":" + text::with_backslashes(option.value_name, ":") + ":" + action;
}

std::string zsh_completion(const Commands& commands) {
  std::string summaries;
  std::string cases;
  for (const auto& command : commands) {
    summaries += "    " + text::shell_quote(command.name + ":" + command.summary) + "\n";
    cases += "  " + command.name + ")\n    _arguments -S '--help[Show help]'";
    for (const auto& option : command.options) cases += " \\\n      " + text::shell_quote(zsh_argument(option));
    cases += "\n    ;;\n";
  }
  return fmt::format(R"sh(#compdef sandcast

local command=$words[2]
if [[ $command == -* ]]; then
  command={}
elif ((CURRENT == 2)); then
  local -a summaries=(
{}  )
  _describe command summaries
  return
else
  shift words
  ((CURRENT--))
fi

case $command in
{}esac
)sh",
                     commands.at(0).name, summaries, cases);
}

std::string fish_completion(const Commands& commands) {
  const auto quoted = [](std::string_view plain) { return "'" + text::with_backslashes(plain, "\\'") + "'"; };
  std::string script = fmt::format(R"sh(# fish completion for sandcast

function __sandcast_using
    set -l words (commandline -opc)
    if test (count $words) -lt 2; or string match -q -- '-*' $words[2]
        test $argv[1] = {}
    else
        test $argv[1] = $words[2]
    end
end

complete -c sandcast -f
complete -c sandcast -l help -d 'Show help'
)sh",
                                   commands.at(0).name);
  for (const auto& command : commands) {
    script += fmt::format("\ncomplete -c sandcast -n 'test (count (commandline -opc)) -eq 1' -a {} -d {}\n",
                          command.name, quoted(command.summary));
    for (const auto& option : command.options) {
      if (!option.name.starts_with("--")) continue;
      const std::string value = is_flag(option)        ? ""
                                : takes_file(option)   ? " -r -F"
                                : takes_folder(option) ? " -x -a '(__fish_complete_directories)'"
                                                       : " -x -a " + quoted(text::join(option.choices, " "));
      script += fmt::format("complete -c sandcast -n '__sandcast_using {}' -l {}{} -d {}\n", command.name,
                            option.name.substr(2), value, quoted(option.help));
    }
  }
  return script;
}

}  // namespace

std::string generate(std::string_view kind, const Commands& commands) {
  if (kind == "man") return man_page(commands);
  if (kind == "bash") return bash_completion(commands);
  if (kind == "zsh") return zsh_completion(commands);
  if (kind == "fish") return fish_completion(commands);
  throw InputError("--generate", "cannot make '" + std::string(kind) + "'", "Give man, bash, zsh or fish.");
}

}  // namespace sandcast::cli
