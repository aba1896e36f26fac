#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/companion.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/manual.hpp"
#include "verify/probe.hpp"

namespace sandcast::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  CLI::Option* declared = nullptr;
  if (auto* const* flag = std::get_if<bool*>(&option.value)) {
    declared = app.add_flag(option.name, **flag);
  } else if (auto* const* single = std::get_if<std::string*>(&option.value)) {
    declared = app.add_option(option.name, **single)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  } else {
    // Gathered as plain strings: bound to a vector, CLI11 would split a value such as "[a,b]".
    Strings* list = std::get<Strings*>(option.value);
    declared = app.add_option_function<std::string>(option.name, [](const std::string&) {})
                   ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
                   ->each([list](const std::string& value) { list->push_back(value); });
  }
  if (option.choices.empty()) return;
  declared->check([&option](const std::string& value) {
    return text::is_one_of(value, option.choices) ? ""
                                                  : "'" + value + "' is none of " + text::join(option.choices, ", ");
  });
}

bool is_operand(const Option& option) {
  return !option.name.starts_with('-');
}

void bind_operands(const Command& command, const Strings& operands) {
  const auto operand = std::find_if(command.options.begin(), command.options.end(), is_operand);
  std::size_t taken = 0;
  if (operand != command.options.end() && std::holds_alternative<Strings*>(operand->value)) {
    *std::get<Strings*>(operand->value) = operands;
    taken = operands.size();
  } else if (operand != command.options.end() && !operands.empty()) {
    *std::get<std::string*>(operand->value) = operands[0];
    taken = 1;
  }
  if (taken < operands.size()) throw CLI::ParseError("unexpected argument '" + operands[taken] + "'", exit_bad_input);
}

// True when help was asked for. Everything after "--" is an operand, untouched.
bool parse(const Command& command, const Strings& arguments) {
  CLI::App app;
  app.allow_extras();
  for (const auto& option : command.options) {
    if (!is_operand(option)) declare(app, option);
  }
  const auto divider = std::find(arguments.begin(), arguments.end(), "--");
  try {
    app.parse(Strings(std::make_reverse_iterator(divider), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return true;
  }
  Strings operands = app.remaining();
  for (const auto& word : operands) {
    if (word.starts_with('-')) throw CLI::ParseError("unknown option '" + word + "'", exit_bad_input);
  }
  if (divider != arguments.end()) operands.insert(operands.end(), divider + 1, arguments.end());
  bind_operands(command, operands);
  return false;
}

int run_subcommand(const Command& command, const Strings& arguments) {
  try {
    if (!parse(command, arguments)) return command.run();
    print(help_for(command));
    return exit_done;
  } catch (const CLI::ParseError& error) {
    print_error(InputError("", error.what(), "See `sandcast " + command.name + " --help`.").what());
  } catch (const std::bad_alloc&) {
    print_error("out of memory\n  Read less at once, with --since or --history.");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return command.error_status;
}

// `sandcast --home DIR explain` means `sandcast explain --home DIR`.
void move_command_to_front(Strings& arguments, const std::vector<Command>& commands) {
  const auto& options = commands.at(0).options;
  for (std::size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string& word = arguments[i];
    const auto is_named = [&](const auto& each) { return each.name == word; };
    if (std::any_of(commands.begin(), commands.end(), is_named)) {
      const auto place = arguments.begin() + static_cast<std::ptrdiff_t>(i);
      std::rotate(arguments.begin(), place, place + 1);
      return;
    }
    const auto option = std::find_if(options.begin(), options.end(), is_named);
    if (!word.starts_with('-') || (option == options.end() && !text::contains(word, "="))) return;
    if (option != options.end() && !std::holds_alternative<bool*>(option->value)) ++i;
  }
}

}  // namespace

int run_command_line(Strings arguments) {
  if (const auto status = run_for_companion(arguments)) return *status;
  const auto commands = all_commands();
  if (arguments.size() > 1 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  move_command_to_front(arguments, commands);
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (text::is_one_of(first, {"--help", "-h", "help", "--version"})) {
    print(first == "--version" ? "sandcast " SANDCAST_VERSION "\n" : overview(commands));
    return exit_done;
  }
  if (first == verify::probe_option && arguments.size() == 2) {
    print(verify::try_probes(real_disk().read(arguments[1]).value_or("")));
    return exit_done;
  }
  if (first == "--generate") {
    const auto print_file = [&] {
      print(generate(arguments.size() == 2 ? arguments[1] : "", commands));
      return exit_done;
    };
    return run_subcommand({.run = print_file}, {});
  }
  if (first.empty() || first.starts_with('-')) return run_subcommand(commands.at(0), arguments);
  for (const auto& command : commands) {
    if (command.name == first) return run_subcommand(command, Strings(arguments.begin() + 1, arguments.end()));
  }
  print_error("there is no command '" + first + "'\n  See `sandcast --help`.");
  return exit_bad_input;
}

}  // namespace sandcast::cli
