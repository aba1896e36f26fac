#include "report/inspect.hpp"

#include <memory>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"

namespace sandcast::cli {
namespace {

struct InspectArguments {
  SharedOptions shared;
  Strings words;
};

int inspect(const InspectArguments& arguments) {
  if (arguments.words.empty())
    throw InputError("", "no command to inspect", "Give one: sandcast inspect -- 'npm install'");
  // Several words have been through the user's shell already, so each is one argument.
  const std::string command = arguments.words.size() == 1 ? arguments.words[0] : text::shell_join(arguments.words);
  const analysis::ProjectAnalysis analysed(arguments.shared.resolve());
  const auto inspection = analysis::inspect(analysed, command);
  print(arguments.shared.json ? report::inspect_json(analysed, inspection)
                              : report::inspect_text(analysed, inspection, output_style()));
  return exit_done;
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<InspectArguments>();
  return {.name = "inspect",
          .summary = "Show what one command needs, what stops it, and the smallest fix",
          .description =
              "Works out a shell command's needs without running it, and judges it under today's config and under the "
              "proposal learned from this project's history.",
          .options = arguments->shared.after({companion_option(arguments->shared),
                                              {"text", &arguments->words, "TEXT", "The command, quoted as one word"}}),
          .examples = {"sandcast inspect -- 'npm install && npm test'",
                       "sandcast inspect --target codex --platform macos -- 'git push'"},
          .run = [arguments] { return inspect(*arguments); }};
}

}  // namespace sandcast::cli
