#include "infer/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "infer/code_imports.hpp"
#include "infer/handlers.hpp"
#include "infer/inline_code.hpp"
#include "infer/packages.hpp"

namespace sandcast::infer {
namespace {

constexpr std::size_t max_script_bytes = std::size_t{256} << 10U;
constexpr std::size_t max_program_bytes = std::size_t{64} << 20U;

// What `#!` names, else what the file's name suggests. `by_name` stands for any other language.
Interpreter interpreter_of(std::string_view file, std::string_view content, Interpreter asked) {
  if (asked != Interpreter::by_name && asked != Interpreter::itself) return asked;
  if (content.starts_with("#!")) {
    for (const auto& word : text::words(content.substr(2, content.find('\n') - 2))) {
      const std::string_view name = last_part(word);
      if (text::is_one_of(name, {"sh", "bash", "zsh", "dash", "ksh"})) return Interpreter::shell;
      if (name.starts_with("python") || name == "uv") return Interpreter::python;
      if (text::is_one_of(name, {"node", "bun", "deno", "tsx", "ts-node"})) return Interpreter::javascript;
    }
    return Interpreter::by_name;
  }
  const std::string_view extension = file.substr(file.rfind('.') + 1);
  if (extension == "py") return Interpreter::python;
  if (text::is_one_of(extension, {"js", "mjs", "cjs", "ts", "mts", "cts", "tsx", "jsx"}))
    return Interpreter::javascript;
  return extension == "sh" || asked == Interpreter::itself ? Interpreter::shell : Interpreter::by_name;
}

// Whether a program at this path is the tool of that name, and not a project's own script with the same name.
bool is_installed_tool(const Run& run, std::string_view typed, const Entry& entry) {
  const std::string folder = path::parent(run.locate(typed).value_or(std::string(typed)));
  if (folder.ends_with("/node_modules/.bin") || folder.ends_with("env/bin") || folder.ends_with("/vendor/bin"))
    return true;
  if (text::is_one_of(last_part(typed), {"gradlew", "mvnw"})) return true;
  if (!path::is_within(folder, run.site().project())) {
    return text::is_one_of(last_part(folder), {"bin", "sbin", "shims", "libexec", "MacOS", "platform-tools"});
  }
  // A binstub, such as bin/rails.
  if (last_part(folder) != "bin" || (entry.subcommands.empty() && !entry.get(&Table::project_code, false)))
    return false;
  const auto content = visible_text(run, path::join(folder, last_part(typed)));
  return !content || interpreter_of(typed, *content, Interpreter::itself) != Interpreter::shell;
}

// A file that a build tool has probably produced, earlier in the command or before it.
bool is_build_product(const Run& run, const std::string& file) {
  const Made made = run.inquiry.how_made(file);
  if (made == Made::built) return true;
  const bool just_built = run.inquiry.found().runs_project_code;
  const bool is_there = made == Made::no && run.site().on_disk && run.disk().is_file(file);
  if ((!just_built && !is_there) || !path::is_within(file, run.site().project())) return false;
  const std::string inside = path::relative(file, run.site().project());
  const auto folders = text::split(inside, '/');
  return std::any_of(folders.begin(), folders.end() - 1, [&](std::string_view folder) {
    // Projects also keep tools that they have downloaded in bin.
    return text::is_one_of(folder, {"target", "build", ".build", "dist", "out", "zig-out", "bazel-bin"}) ||
           folder.starts_with("build-") || folder.starts_with("cmake-build-") || (just_built && folder == "bin");
  });
}

bool is_linked_with_leak_checker(const Run& run, const std::string& file) {
  if (!run.site().on_disk || !is_known(file) || run.inquiry.how_made(file) != Made::no) return false;
  return *run.inquiry.remember_unchanged("sanitized " + file, [&](const Disk& disk) {
    const std::string program = disk.read_up_to(file, max_program_bytes).value_or("");
    return text::contains(program, "__asan_init") || text::contains(program, "__lsan_init") ||
           text::contains(program, "liblsan.so");
  });
}

// Adds the text of a script, and of the files that it names on a line that loads code.
void gather_script(const Run& run, const std::string& file, const std::string& content, Strings& seen,
                   CodeInView& view) {
  constexpr std::size_t max_files = 32;
  seen.push_back(file);
  view.outlines.push_back(std::make_shared<const std::string>(content));
  for (const auto line : text::lines(content)) {
    const auto quote = line.find_first_of("'\"");
    if (quote == npos || !text::starts_with_any(text::trim(line), {"require", "include", "load "})) continue;
    const std::string name(cut(line.substr(quote + 1), line[quote]).first);
    for (const char* ending : {"", ".rb"}) {
      const std::string loaded = path::normalize(path::parent(file) + "/" + name + ending);
      if (seen.size() >= max_files || text::is_one_of(loaded, seen) || belongs_to_dependency(loaded)) continue;
      if (const auto more = visible_text(run, loaded)) gather_script(run, loaded, *more, seen, view);
    }
  }
}

// A language that is not read is taken on trust, like a test's code, unless its text shows that it reaches out.
void follow_unread_script(Run& run, const std::string& file, const std::string& content) {
  Strings seen;
  CodeInView view;
  gather_script(run, file, content, seen, view);
  run.code = std::make_shared<const CodeInView>(std::move(view));
  run.use("@unread-script");
  run.add_project_code();
}

void follow_standard_input(Run& run, Words arguments, Interpreter interpreter) {
  const Setting& setting = run.setting;
  std::vector<Word> words{{"-"}};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const Invocation* feeder = setting.upstream;
  if (setting.input != nullptr) {
    follow_source(run, *setting.input, words, interpreter, setting.source);
  } else if (setting.input_file != nullptr ||
             (feeder != nullptr && feeder->argv.size() == 2 && feeder->argv[0].text == "cat")) {
    words[0] = setting.input_file != nullptr ? *setting.input_file : feeder->argv[1];
    follow_script(run, words, interpreter);
  } else {
    run.add_unseen_code(fmt::format("what {} reads from its input", run.program));
  }
}

// The script in the first operand, or on standard input.
void follow_operands(Run& run, Interpreter interpreter) {
  const Words operands = run.arguments.operands;
  if (operands.empty() || operands[0].text == "-" || operands[0].text == "/dev/stdin") {
    follow_standard_input(run, operands.subspan(operands.empty() ? 0 : 1), interpreter);
  } else {
    follow_script(run, operands, interpreter);
  }
}

void follow_python_module(Run& run, std::vector<Word> words) {
  const std::string module = words[0].text;
  const Knowledge& knowledge = run.inquiry.shared().knowledge;
  const std::string local = text::replace_all(module, ".", "/");
  for (const std::string& file : {local + ".py", local + "/__main__.py", "src/" + local + "/__main__.py"}) {
    if (!run.has_checkout() || !run.disk().is_file(path::join(run.cwd(), file))) continue;
    words[0] = {file};
    return follow_script(run, words, Interpreter::python);
  }
  for (const std::string& name : {"python:" + module, text::replace_all(module, "_", "-"), module}) {
    if (const Entry* entry = name.starts_with('@') ? nullptr : knowledge.find(name)) {
      return Run(run.inquiry, words, run.setting).follow_entry(*entry, name);
    }
  }
  run.add_unseen_code(fmt::format("{} -m {}", run.program, module));
}

}  // namespace

std::optional<std::string> visible_text(const Run& run, const std::string& file) {
  const Made made = run.inquiry.how_made(file);
  if (!is_known(file) || (made != Made::as_text && (made != Made::no || !run.site().on_disk))) return std::nullopt;
  const auto content = run.disk().read_up_to(file, max_script_bytes);
  if (!content || content->find('\0') != std::string::npos) return std::nullopt;
  return text::clean(*content);
}

bool belongs_to_dependency(const std::string& file) {
  const auto names = text::split(file, '/');
  return std::any_of(names.begin(), names.end(), [](std::string_view name) {
    return text::is_one_of(name, {"node_modules", "site-packages", "vendor", "third_party", ".venv", "_deps"});
  });
}

void follow_program_at_path(Run& run) {
  const std::string& typed = run.argv[0].text;
  const std::string_view name = last_part(typed);
  const Entry* entry = name.starts_with('@') ? nullptr : run.inquiry.shared().knowledge.find(name);
  const bool is_new = run.inquiry.how_made(run.locate(typed).value_or("")) != Made::no;
  if (entry != nullptr && !is_new && is_installed_tool(run, typed, *entry)) {
    run.follow_entry(*entry, name);
  } else {
    follow_script(run, run.argv, Interpreter::itself);
  }
}

void follow_unknown_program(Run& run) {
  if (follow_package_binary(run)) return;
  run.add_unknown(Unknown::Kind::program, run.argv[0].text);
  if (!run.argv[0].known()) run.inquiry.mark_hosts_run(run.setting.fed_from);
  if (run.setting.background) run.inquiry.note_server();
}

void follow_script(Run& run, Words words, Interpreter interpreter) {
  const std::string& typed = words[0].text;
  const std::string file = run.locate(typed).value_or(unresolved_word().text);
  const Made made = run.inquiry.how_made(file);
  if (interpreter != Interpreter::itself && made == Made::no && text::contains(file, "/node_modules/.bin/")) {
    return run.inquiry.follow_command(words, run.setting);
  }
  if (is_known(file)) run.add(need_for(Role::read, "the script"), run.word(typed));
  const auto content = visible_text(run, file);
  if (!content) {
    if (is_linked_with_leak_checker(run, file)) run.use("@leak-checker");
    if (is_build_product(run, file)) {
      run.use("@built-program");
      return run.add_project_code();
    }

    run.inquiry.note_file_run(file);
    return run.add_unseen_code(typed);
  }
  const Interpreter chosen = interpreter_of(file, *content, interpreter);
  if (chosen != Interpreter::shell && made == Made::no && run.inquiry.is_in_project(file)) {
    if (chosen == Interpreter::by_name) return follow_unread_script(run, file, *content);
    run.inquiry.found().runs_project_code = true;
    if (run.setting.background) run.inquiry.note_server();
  }
  Inference& found = run.inquiry.found();
  const std::size_t first_need = found.needs.size();
  const std::vector<Need> forge_uses = found.forge;
  run.inquiry.follow_once(typed, file + quoted_words(words.subspan(1)), [&] {
    follow_source(run, {*content}, words, chosen, made == Made::as_text ? run.setting.source : Source::project_file);
  });
  // The broker opens nothing for what a dependency's script asks.
  if (!belongs_to_dependency(file)) return;
  found.forge = forge_uses;
  for (std::size_t at = first_need; at < found.needs.size(); ++at) found.needs[at].brokered = false;
}

void follow_source(Run& run, const Word& content, Words arguments, Interpreter interpreter, Source source) {
  const std::string_view name = arguments.empty() ? std::string_view() : std::string_view(arguments[0].text);
  switch (interpreter_of(name, content.text, interpreter)) {
    case Interpreter::shell: return follow_shell_text(run, content, arguments, source);
    case Interpreter::python:
      // Django's manage.py hands its arguments to django-admin.
      if (!arguments.empty() && text::contains(content.text, "execute_from_command_line(sys.argv)")) {
        run.inquiry.follow_text("django-admin" + quoted_words(arguments.subspan(1)),
                                run.child_setting(run.setting.source));
      }
      return scan_code(run, Language::python, content, source, arguments);
    case Interpreter::javascript: return scan_code(run, Language::javascript, content, source, arguments);
    default: run.add_unseen_code(name);
  }
}

void follow_shell_text(Run& run, const Word& text, Words arguments, Source source) {
  if (text::trim(text.text) == unresolved_word().text) {
    return run.add_unseen_code(fmt::format("the text that {} is given", run.program));
  }
  Setting setting = run.child_setting(source);
  setting.zsh = run.program == "zsh";
  run.inquiry.follow_text(text.text, setting, copy_of(arguments));
}

void follow_unseen_task(Run& run, std::string_view name) {
  const std::string_view first = name.substr(0, name.find_first_of(":-_"));
  const bool serves = text::is_one_of(first, {"dev", "start", "serve", "preview"});
  // A Makefile's install target writes outside the project; a package script of that name builds within it.
  const bool builds = text::is_one_of(first, {"test",  "tests",  "build",    "lint",     "typecheck", "type",  "types",
                                              "check", "checks", "fmt",      "format",   "compile",   "clean", "all",
                                              "vet",   "verify", "validate", "coverage", "bench",     "tsc",   "ci"}) ||
                      (name == "install" && !run.program.ends_with("make"));
  if (!serves && !builds) return run.add_unseen_code(fmt::format("{} {}", run.entry_name, name));
  if (serves) run.add(need_for(Role::listen, "a development server, to judge by its name"), {"0"});
  run.add_project_code();
}

void handle_shell(Run& run) {
  const Words operands = run.arguments.operands;
  if (run.arguments.has("-n")) return;
  if (run.arguments.has("-c") && !operands.empty()) {
    follow_shell_text(run, operands[0], operands.subspan(1), run.setting.source);
  } else if (run.arguments.has("-s")) {
    follow_standard_input(run, operands, Interpreter::shell);
  } else {
    follow_operands(run, Interpreter::shell);
  }
}

void handle_python(Run& run) {
  const auto& operands = run.arguments.operands;
  if (run.arguments.has("-c") && !operands.empty()) {
    scan_code(run, Language::python, operands[0], run.setting.source, operands);
  } else if (run.arguments.has("-m") && !operands.empty()) {
    follow_python_module(run, operands);
  } else {
    follow_operands(run, Interpreter::python);
  }
}

void handle_javascript(Run& run) {
  const Arguments& arguments = run.arguments;
  for (const Option& option : arguments.options) {
    if (!option.value || (!option.is("--require") && !option.is("--import"))) continue;
    if (option.value->text.starts_with('.')) {
      follow_script(run, {&*option.value, 1}, Interpreter::javascript);
    } else {
      run.use(set_for_library(Language::javascript, option.value->text));
    }
  }
  if (const Word* script = arguments.value("--run")) return follow_package_script(run, *script, arguments.operands);
  if (arguments.has("--test")) {
    handle_javascript_tests(run);
    return run.add_project_code();
  }
  if (!arguments.has_any({"--eval", "--print", "-pe", "--check"})) follow_operands(run, Interpreter::javascript);
}

}  // namespace sandcast::infer
