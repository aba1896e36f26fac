// Handlers for test runners. Tests are not read as scripts are, since their hosts and paths are mostly mocked. What
// they import still tells what they need.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "infer/code_imports.hpp"
#include "infer/handlers.hpp"
#include "infer/node_version.hpp"
#include "infer/scripts.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_test_modules = 400;
constexpr int max_import_depth = 2;

struct TestModule {
  std::vector<ImportStatement> imports;
  std::shared_ptr<const std::string> outline;
};

// The modules that certainly run, or those whose tests may be skipped or mocked.
struct TestModules {
  CodeInView all;
  std::map<std::string, CodeInView> by_library;  // those that import each library that knowledge describes
};

struct TestSuite {
  TestModules certain;
  TestModules doubtful;
  bool may_write = false;  // or runs code that was not read
};

bool is_test_file(Language language, const std::string& file) {
  const std::string_view name = last_part(file);
  if (language == Language::python)
    return name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py") || name == "conftest.py");
  return glob::matches("*.[jt]s*", name) && !name.ends_with(".json") &&
         (text::contains_any(name, {".test.", ".spec.", "_test."}) ||
          text::contains_any(file, {"/test/", "/__tests__/"}));
}

// An operand is a file, a folder, a Python module or a part of a file's name.
bool is_selected_by(const Run& run, const std::string& file, const Strings& operands) {
  if (last_part(file) == "conftest.py") return true;
  return operands.empty() || std::any_of(operands.begin(), operands.end(), [&](const std::string& operand) {
           const std::string_view name = std::string_view(operand).substr(0, operand.find("::"));
           const std::string own = path::relative(file, run.cwd());
           return path::is_within(file, run.locate(name).value_or(unresolved_word().text)) ||
                  text::contains(own, name) ||
                  text::replace_all(name, ".", "/").starts_with(own.substr(0, own.rfind('.')));
         });
}

std::shared_ptr<const TestModule> test_module(const Run& run, Language language, const std::string& file) {
  return run.inquiry.remember("test module " + file, [&] {
    const Tokens tokens = tokens_of(visible_text(run, file).value_or(""), language);
    return TestModule{imports_in(tokens, language), std::make_shared<const std::string>(outline_of(tokens))};
  });
}

TestSuite read_suite(const Run& run, Language language, const Strings& operands, const std::string& key) {
  struct Pending {
    std::string file;
    int depth = 0;
    bool may_be_skipped = false;
  };
  std::vector<Pending> pending;
  std::set<std::string> seen;
  const auto below = project_files_below(run);
  for (const auto& file : *below) {
    if (is_test_file(language, file) && is_selected_by(run, file, operands) && seen.insert(file).second)
      pending.push_back({file});
  }
  TestSuite suite{.certain = {{key}}, .doubtful = {{key + "?"}}, .may_write = pending.empty()};
  for (std::size_t i = 0; i < pending.size() && i < max_test_modules; ++i) {
    const Pending next = pending[i];
    const auto module = test_module(run, language, next.file);
    const std::string& outline = *module->outline;
    if (text::contains(outline, "\"@playwright/test\"")) continue;  // another runner's
    const bool may_be_skipped =
        next.may_be_skipped || text::contains_any(outline, {".skip", "importorskip", "mock.patch", ".mock("});
    TestModules& modules = may_be_skipped ? suite.doubtful : suite.certain;
    modules.all.outlines.push_back(module->outline);
    suite.may_write =
        suite.may_write || text::contains_any(outline, {"write", "mkdir", "makedirs", "Snapshot", "snapshot", "spawn",
                                                        "exec", "subprocess", "shutil", "sqlite", "save", ".to_"});
    const Strings roots{path::parent(next.file), run.cwd(), run.cwd() + "/src"};
    for (const auto& import : module->imports) {
      const Strings files = files_imported(run, language, import, next.file, roots);
      const std::string set = set_for_library(language, import.module);
      if (files.empty() && run.inquiry.shared().knowledge.find(set) != nullptr)
        modules.by_library.try_emplace(set, CodeInView{modules.all.key + set})
            .first->second.outlines.push_back(module->outline);
      suite.may_write = suite.may_write || (files.empty() && !is_standard_library(language, import.module));
      for (const auto& file : files) {
        if (next.depth == max_import_depth) suite.may_write = true;
        if (next.depth < max_import_depth && seen.insert(file).second)
          pending.push_back({file, next.depth + 1, may_be_skipped});
      }
    }
  }
  suite.may_write = suite.may_write || pending.size() > max_test_modules;
  return suite;
}

void follow_tests(Run& run, Language language) {
  if (!run.has_checkout() || run.dry_run) return;
  Strings operands;
  for (const Word& operand : run.arguments.operands) {
    if (!text::is_one_of(operand.text, {"run", "watch", "discover"})) operands.push_back(operand.text);
  }
  const std::string key =
      fmt::format("tests {} in {}: {}", static_cast<int>(language), run.cwd(), text::shell_join(operands));
  const auto suite = run.inquiry.remember(key, [&] { return read_suite(run, language, operands, key); });
  const bool is_filtered =
      run.arguments.has_any({"-k", "-m", "-t", "-g", "--grep", "--ignore", "--deselect", "--exclude", "--project",
                             "--testNamePattern", "--test-name-pattern"}) ||
      !shared_value(run, "@tests-are-filtered").empty();
  for (const TestModules* modules : {&suite->certain, &suite->doubtful}) {
    const bool may_be_skipped = is_filtered || modules == &suite->doubtful;
    for (const auto& library : modules->by_library) {
      run.code = {suite, &library.second};
      run.use_for_tests(library.first, may_be_skipped);
    }
    run.code = {suite, &modules->all};
    run.use_for_tests(language == Language::python ? "@python-test-code" : "@javascript-test-code", may_be_skipped);
    if (language == Language::javascript && node_obeys_proxy_switch(run))
      run.use_for_tests("@proxied-javascript-test-code", may_be_skipped);
    run.inquiry.note_code_run(run.code);
  }
  run.code_is_harmless = !suite->may_write && !run.arguments.has_any({"--coverage", "--cov", "-u"});
}

}  // namespace

void handle_python_tests(Run& run) {
  follow_tests(run, Language::python);
}

void handle_javascript_tests(Run& run) {
  follow_tests(run, Language::javascript);
}

}  // namespace sandcast::infer
