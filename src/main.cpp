#include "cli/parser.hpp"

int main(int argc, char** argv) {
  return sandcast::cli::run_command_line({argv + 1, argv + argc});
}
