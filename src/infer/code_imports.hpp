// What Python or JavaScript code imports: a module of the project's own, or a library that knowledge may describe.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/code_tokens.hpp"
#include "infer/run.hpp"

namespace sandcast::infer {

struct ImportStatement {
  struct Name {
    std::string imported;
    std::string local;
  };
  std::string module;       // as written: "os.path", "..store", "./store.js"
  std::string alias;        // under which the module itself is known, if any
  std::vector<Name> names;  // taken from it
};

// The Python `import` or `from` statement at `at`, which moves past it. None if there is no such statement.
std::vector<ImportStatement> take_python_imports(const Tokens& tokens, std::size_t& at);
// Every import, wherever it stands.
std::vector<ImportStatement> imports_in(const Tokens& tokens, Language language);

// The project's files that this import runs, outermost first. `file` holds the statement, and `roots` are where Python
// looks for a module.
Strings files_imported(const Run& run, Language language, const ImportStatement& import, const std::string& file,
                       const Strings& roots);

// The name of the knowledge set for a library: "@python:os", "@node:playwright".
std::string set_for_library(Language language, std::string_view module);
// Whether it comes with the language or the test runner, and does nothing but what the code calls.
bool is_standard_library(Language language, std::string_view module);

}  // namespace sandcast::infer
