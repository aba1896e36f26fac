#include "infer/code_program.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "infer/scripts.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_modules = 64;

}  // namespace

ParsedCode::ParsedCode(std::string code, Language language)
    : text(std::move(code)),
      tokens(tokens_of(text, language)),
      functions(functions_in(tokens, language)),
      view(std::make_shared<const CodeInView>(
          CodeInView{.outlines = {std::make_shared<const std::string>(outline_of(tokens))}})) {}

const CodeFunction* ParsedCode::function_at(std::size_t position) const {
  const auto found = std::partition_point(functions.begin(), functions.end(),
                                          [&](const CodeFunction& function) { return function.start < position; });
  return found != functions.end() && found->start == position ? &*found : nullptr;
}

CodeProgram::CodeProgram(Run& run, Language language, CodeModule entry) : run_(run), language_(language) {
  add(std::move(entry));
}

const CodeModule& CodeProgram::add(CodeModule module) {
  const CodeModule& added = modules_.emplace_back(std::move(module));
  for (const CodeFunction& definition : added.code->functions) {
    if (definition.kind == CodeFunction::Kind::main) continue;
    functions_.emplace(definition.name, Function{&added, &definition, added.is_entry || definition.is_handed_over});
  }
  run_.inquiry.note_code_run(added.code->view);
  return added;
}

std::vector<const CodeModule*> CodeProgram::import(const ImportStatement& statement, const CodeModule& from,
                                                   bool& is_own) {
  const Strings roots{path::parent(entry().file), run_.cwd(), run_.cwd() + "/src"};
  const Strings files = files_imported(run_, language_, statement, from.file, roots);
  is_own = !files.empty();
  if (!is_own && statement.module.starts_with('.')) {
    if (!statement.module.ends_with(".json")) run_.add_project_code();
  } else if (!is_own) {
    run_.use(set_for_library(language_, statement.module));
    if (!is_standard_library(language_, statement.module)) run_.inquiry.runs_unread_code = true;
  }
  std::vector<const CodeModule*> added;
  for (const auto& file : files) {
    if (std::any_of(modules_.begin(), modules_.end(), [&](const CodeModule& module) { return module.file == file; }))
      continue;
    const auto code = run_.inquiry.remember("module " + file, [&]() -> std::optional<ParsedCode> {
      auto content = belongs_to_dependency(file) ? std::nullopt : visible_text(run_, file);
      return content ? std::optional(ParsedCode(std::move(*content), language_)) : std::nullopt;
    });
    run_.inquiry.found().runs_project_code = true;
    if (!*code || modules_.size() >= max_modules) {
      run_.add_project_code();
    } else {
      added.push_back(&add({file, Source::project_file, false, {code, &**code}}));
    }
  }
  return added;
}

CodeProgram::Function* CodeProgram::function(const std::string& name, bool is_method, const CodeModule& from) {
  Function* found = nullptr;
  for (auto [each, end] = functions_.equal_range(name); each != end; ++each) {
    if (each->second.definition->kind == CodeFunction::Kind::method && !is_method) continue;
    if (found == nullptr || (each->second.module == &from) != is_method) found = &each->second;
  }
  return found;
}

void CodeProgram::note_name(const std::string& name) {
  for (auto [each, end] = functions_.equal_range(name); each != end; ++each) each->second.is_named = true;
}

CodeProgram::Function* CodeProgram::next_unread() {
  const auto is_unread = [](const Function& function) { return function.is_named && function.read_with.empty(); };
  // Callers tend to come last, and reading them first gives the others their arguments.
  Function* last = nullptr;
  for (auto& [name, function] : functions_) {
    const auto rank = [](const Function& one) { return std::pair(one.module->is_entry, one.definition->start); };
    if (is_unread(function) && (last == nullptr || rank(function) > rank(*last))) last = &function;
  }
  return last;
}

}  // namespace sandcast::infer
