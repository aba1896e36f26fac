#include "cli/help.hpp"

#include <fmt/format.h>

#include "report/terminal.hpp"

namespace sandcast::cli {
namespace {

constexpr std::size_t page_width = 100;

std::string row(const std::string& term, const std::string& meaning, std::size_t column) {
  const std::string gap = term.size() + 3 > column ? "\n" + std::string(column, ' ') : "";
  return report::padded("  " + term, column) + gap + report::wrapped(meaning, page_width, column) + "\n";
}

}  // namespace

std::string usage_of(const Command& command) {
  std::string usage = "sandcast " + command.name + " [OPTIONS]";
  for (const auto& option : command.options) {
    if (option.name.starts_with('-')) continue;
    usage += std::holds_alternative<Strings*>(option.value) ? " -- " + option.value_name + "..."
                                                            : " [" + option.value_name + "]";
  }
  return usage;
}

std::string overview(const std::vector<Command>& commands) {
  std::string help =
      "sandcast learns a sandbox policy from your coding agent's history, forecasts what it breaks,\n"
      "and proves the forecast in a real sandbox. Your history stays on this machine.\n\n"
      "Usage: sandcast [COMMAND] [OPTIONS]\n\nCommands:\n";
  for (const auto& command : commands) help += row(command.name, command.summary, 15);
  return help +
         "\nExamples:\n"
         "  sandcast                            # in a repository: what breaks, and a policy that mends it\n"
         "  sandcast inspect -- 'npm install'   # what one command needs\n"
         "  sandcast apply                      # write the policy to your agent's config, after a diff\n\n"
         "`sandcast COMMAND --help` lists a command's options.\n"
         "`sandcast --generate man|bash|zsh|fish` prints the man page or a shell's completions.\n"
         "Exit status: 0 done, 1 a check or probe failed, 2 usage or input error.\n";
}

std::string help_for(const Command& command) {
  std::string help = fmt::format("Usage: {}\n\n", usage_of(command));
  for (const auto paragraph : text::lines(command.description.empty() ? command.summary : command.description)) {
    if (!paragraph.empty()) help += report::wrapped(paragraph, page_width, 0) + "\n\n";
  }
  help += "Options:\n";
  for (const auto& option : command.options) {
    const std::string term = option.name.starts_with('-') ? option.name + " " + option.value_name : option.value_name;
    const std::string choices = option.choices.empty() ? "" : " (" + text::join(option.choices, ", ") + ")";
    help += row(term, option.help + choices, 26);
  }
  help += "\nExamples:\n";
  for (const auto& example : command.examples) help += "  " + example + "\n";
  return help;
}

}  // namespace sandcast::cli
