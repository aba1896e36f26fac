// Finds the files, URLs, ports and commands that Python or JavaScript text uses. A string counts only where it
// reaches a call that uses it: a URL that is only printed is no need. Every branch is taken to run, and so is every
// function of the script itself. In the modules that it imports from the project, a function must be named to count.
#pragma once

#include "infer/code_tokens.hpp"
#include "infer/run.hpp"

namespace sandcast::infer {

// `arguments` are the script's name, then what follows it.
void scan_code(Run& run, Language language, const Word& code, Source source, Words arguments);

}  // namespace sandcast::infer
