// One Python or JavaScript program: its modules and their functions, and which of those have been read so far.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "infer/code_calls.hpp"
#include "infer/code_functions.hpp"
#include "infer/code_imports.hpp"

namespace sandcast::infer {

struct ParsedCode {
  ParsedCode(std::string code, Language language);

  std::string text;
  Tokens tokens;
  std::vector<CodeFunction> functions;
  std::shared_ptr<const CodeInView> view;

  // The function whose definition starts at this token, if any.
  const CodeFunction* function_at(std::size_t position) const;
};

struct CodeModule {
  std::string file;  // for code that is not in one, a name in the working folder
  Source source = Source::command_text;
  bool is_entry = false;
  std::shared_ptr<const ParsedCode> code;
};

class CodeProgram {
 public:
  struct Function {
    const CodeModule* module = nullptr;
    const CodeFunction* definition = nullptr;
    bool is_named = false;  // by code that runs
    bool is_open = false;
    std::map<std::string, CodeValue> read_with;  // what it returned for each set of arguments
  };

  CodeProgram(Run& run, Language language, CodeModule entry);

  const CodeModule& entry() const { return modules_.front(); }

  // Adds what a library needs, or gives the project's modules that this import runs for the first time.
  std::vector<const CodeModule*> import(const ImportStatement& statement, const CodeModule& from, bool& is_own);

  // The function that a call of this name runs, or null. One of the calling module comes first.
  Function* function(const std::string& name, bool is_method, const CodeModule& from);
  void note_name(const std::string& name);
  // One that has not been read but may run: any of the entry's, and those of other modules that are named somewhere.
  Function* next_unread();

 private:
  const CodeModule& add(CodeModule module);

  Run& run_;
  Language language_;
  std::deque<CodeModule> modules_;
  std::multimap<std::string, Function, std::less<>> functions_;
};

}  // namespace sandcast::infer
