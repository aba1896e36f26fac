// Follows the tasks of a Taskfile, of mise and of Python's task runners, and the hooks of lefthook and pre-commit.
#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "document/parse.hpp"
#include "infer/code_calls.hpp"
#include "infer/handlers.hpp"
#include "infer/scripts.hpp"
#include "infer/templates.hpp"

namespace sandcast::infer {
namespace {

struct TaskFile {
  std::string folder;
  Node root;
};

// The nearest of these files. Null when there is none.
std::shared_ptr<const TaskFile> load_nearest(const Run& run, const Strings& names) {
  for (const auto& name : names) {
    const auto folder = run.nearest(name);
    if (!folder) continue;
    const std::string file = path::join(*folder, name);
    return run.inquiry.remember("tasks " + file + " from " + *folder, [&] {
      return TaskFile{*folder, read_if_valid(run.disk(), file)};
    });
  }
  return nullptr;
}

const Node* task_named(const TaskFile& file, std::string_view name, std::string_view alias_key) {
  const auto& tasks = file.root["tasks"].items;
  const auto found = std::find_if(tasks.begin(), tasks.end(), [&](const Node& task) {
    return task.key == name || text::is_one_of(name, task[alias_key].texts());
  });
  return found == tasks.end() ? nullptr : &*found;
}

// `{{.NAME}}`, `{{env.NAME}}`, `{{.NAME | default "x"}}`.
std::string filled(const Run& run, std::string_view text, const Environment& variables) {
  return fill_braces(text, [&](std::string_view inside) {
    const auto [subject, filter] = cut(inside, '|');
    const std::string_view name = text::trim(subject.substr(subject.rfind('.') + 1));
    if (variables.contains(name)) return value_of(variables, name);
    const std::string inherited = code_variable(run, name).text;
    const auto [function, argument] = cut(text::trim(filter), ' ');
    return is_known(inherited) || function != "default" ? inherited : std::string(unquoted(argument));
  });
}

// Where a task runs, and with which variables.
Setting task_setting(const Run& run, const TaskFile& file, const Node& task, const Environment& variables) {
  Setting setting = run.child_setting(Source::project_file);
  const std::string folder = filled(run, task["dir"].text, variables);
  setting.cwd = folder.starts_with(unresolved_mark) ? unresolved_word() : Word{path::join(file.folder, folder)};
  for (const Node* owner : {&file.root, &task}) {
    for (const Node& variable : (*owner)["env"].items) {
      if (!variable.text.empty()) setting.environment[variable.key] = {filled(run, variable.text, variables)};
    }
  }
  return setting;
}

void follow_task(Run& run, const TaskFile& file, const std::string& name, Environment variables);

// A task of an included Taskfile, as in `task docs:build`.
void follow_included_task(Run& run, const TaskFile& file, const std::string& name, const Environment& variables) {
  const auto [space, inner] = cut(name, ':');
  const Node& include = file.root["includes"][space];
  const std::string place = path::join(file.folder, include.text.empty() ? include["taskfile"].text : include.text);
  const auto content = run.disk().read_text(run.disk().is_directory(place) ? place + "/Taskfile.yml" : place);
  if (include.empty() || !content) return run.add_unseen_code("task " + name);
  const TaskFile included{path::join(file.folder, include["dir"].text), parse_if_valid("Taskfile.yml", *content)};
  follow_task(run, included, std::string(inner), variables);
}

void follow_task(Run& run, const TaskFile& file, const std::string& name, Environment variables) {
  const Node* task = task_named(file, name, "aliases");
  if (task == nullptr) return follow_included_task(run, file, name, variables);
  const Environment given = variables;
  variables["ROOT_DIR"] = variables["TASKFILE_DIR"] = file.folder;
  for (const Node* owner : {&file.root, task}) {
    for (const Node& variable : (*owner)["vars"].items) {
      const std::string command = variable["sh"].text;
      if (!given.contains(variable.key))
        variables[variable.key] = filled(run, command.empty() ? variable.text : "$(" + command + ")", variables);
    }
  }
  const Setting setting = task_setting(run, file, *task, variables);
  const auto follow_step = [&](const Node& step, bool names_task) {
    const std::string& other = names_task && !step.text.empty() ? step.text : step["task"].text;
    Environment passed = given;
    for (const Node& variable : step["vars"].items) passed[variable.key] = filled(run, variable.text, variables);
    if (!other.empty()) return follow_task(run, file, filled(run, other, variables), passed);
    run.inquiry.follow_text(filled(run, step.text + step["cmd"].text + step["defer"].text, variables), setting);
  };
  run.inquiry.follow_once("task " + name, file.folder, [&] {
    for (const Node& dependency : (*task)["deps"].items) follow_step(dependency, true);
    follow_step(*task, false);
    for (const Node& step : ((*task)["cmds"].present() ? (*task)["cmds"] : *task).items) {
      if (step.key.empty()) follow_step(step, false);
    }
  });
}

class MiseTasks {
 public:
  explicit MiseTasks(Run& run)
      : run_(run),
        file_(load_nearest(
            run, {"mise.toml", ".mise.toml", ".mise/config.toml", "mise/config.toml", ".config/mise.toml"})) {}

  void follow(const std::string& name, Words arguments) {
    if (!done_.insert(name).second) return;
    if (file_ && glob::has_wildcard(name)) {
      for (const Node& task : file_->root["tasks"].items) {
        if (glob::matches(name, task.key)) follow(task.key, arguments);
      }
    } else if (const Node* task = file_ ? task_named(*file_, name, "alias") : nullptr) {
      run_.inquiry.follow_once("mise run " + name, file_->folder, [&] { follow_listed(*task, arguments); });
    } else {
      follow_file_task(name, arguments);
    }
  }

 private:
  void follow_listed(const Node& task, Words arguments) {
    for (const char* key : {"depends", "depends_post"}) {
      for (const auto& other : task[key].texts()) follow(std::string(cut(other, ' ').first), {});
    }
    const Environment variables{{"config_root", file_->folder}, {"cwd", run_.cwd()}};
    Run inner(run_.inquiry, run_.argv, task_setting(run_, *file_, task, variables));
    Strings commands = task["run"].present() ? task["run"].texts() : task.texts();
    if (!task["file"].text.empty()) commands.push_back("./" + task["file"].text);
    for (const Node& step : task["run"].items) {
      for (const auto& other : step[step["task"].present() ? "task" : "tasks"].texts()) follow(other, {});
    }
    for (const auto& command : commands) {
      const std::string text = filled(run_, text::trim(command), variables);
      const bool takes_arguments = &command == &commands.back() && !text.starts_with("#!");
      follow_source(inner, {text + (takes_arguments ? quoted_words(arguments) : "")},
                    std::vector<Word>{{"a mise task"}}, Interpreter::itself, Source::project_file);
    }
  }

  // `lint:go` is the script mise-tasks/lint/go.
  void follow_file_task(const std::string& name, Words arguments) {
    for (const std::string tasks :
         {"mise-tasks/", ".mise-tasks/", ".mise/tasks/", "mise/tasks/", ".config/mise/tasks/"}) {
      for (const char* ending : {"/_default", ".sh", ""}) {
        const std::string relative = tasks + text::replace_all(name, ":", "/") + ending;
        const auto folder = run_.nearest(relative);
        if (!folder) continue;
        std::vector<Word> words{{path::join(*folder, relative)}};
        const std::string content = run_.disk().read_text(words[0].text).value_or("");
        run_.inquiry.follow_once("mise run " + name, *folder, [&] { follow_header(content); });
        words.insert(words.end(), arguments.begin(), arguments.end());
        Run inner(run_.inquiry, words, run_.child_setting(run_.setting.source));
        inner.change_folder(*folder);
        return follow_script(inner, words, Interpreter::itself);
      }
    }
    follow_unseen_task(run_, name);
  }

  // A script lists its dependencies in a comment: #MISE depends=["lint"]
  void follow_header(std::string_view content) {
    for (const auto line : text::lines(content)) {
      const auto at = line.find("depends");
      if (!line.starts_with('#') || !text::contains(line, "MISE") || at == std::string_view::npos) continue;
      for (const auto& other : parse_if_valid("mise.toml", line.substr(at))["depends"].texts()) follow(other, {});
    }
  }

  Run& run_;
  std::shared_ptr<const TaskFile> file_;
  std::set<std::string> done_;
};

// A command, a script or a group of lefthook's. It runs on whichever files changed.
void follow_hook_job(Run& run, const TaskFile& file, const Node& job) {
  if (job["skip"].text == "true") return;
  if (!job["script"].empty()) run.add_unseen_code("the lefthook script " + job["script"].text);
  for (const Node& inner : job["group"]["jobs"].items) follow_hook_job(run, file, inner);
  std::string command = job["run"].text;
  for (const char* files : {"{staged_files}", "{push_files}", "{all_files}", "{files}"}) {
    command = text::replace_all(command, files, ".");
  }
  Setting setting = task_setting(run, file, job, {});
  setting.cwd = {path::join(file.folder, job["root"].text)};
  if (!command.empty()) run.inquiry.follow_text(command, setting);
}

// Whether pre-commit runs this hook at that stage. Older files leave out the "pre-".
bool runs_at_stage(const Node& settings, const Node& hook, const std::string& stage) {
  const Strings stages = (hook["stages"].empty() ? settings["default_stages"] : hook["stages"]).texts();
  return stages.empty() || std::any_of(stages.begin(), stages.end(), [&](const std::string& each) {
           return each == stage || "pre-" + each == stage;
         });
}

// The tasks of Poe, PDM and Pixi, whose notations are near enough to be read as one.
struct PythonTasks {
  Run& run;
  const TaskFile& file;
  const Node& tasks;

  // `line` starts with a task's name, or else is a command.
  void follow_line(std::string_view line) const {
    const auto [name, arguments] = cut(line, ' ');
    const Node* task = &tasks[name];
    if (!task->present()) return run.inquiry.follow_text(line, task_setting(run, file, Node(), {}));
    run.inquiry.follow_once(run.program + " " + task->key, file.folder,
                            [&, rest = " " + std::string(arguments)] { follow(*task, rest); });
  }

  void follow(const Node& task, const std::string& arguments) const {
    for (const char* key : {"deps", "depends-on", "ref", "sequence", "parallel", "composite"}) follow_steps(task[key]);
    if (task.text.empty()) follow_steps(task);
    if (!task["script"].empty() || !task["call"].empty() || !task["expr"].empty()) run.add_project_code();
    if (!task["switch"].empty()) run.add_unseen_code(run.program + " " + task.key);
    const Node& words = task["cmd"];
    const std::string command =
        task.text + task["shell"].text + (words.items.empty() ? words.text : text::shell_join(words.texts()));
    if (command.empty()) return;
    run.inquiry.follow_text(std::string(text::trim(command)) + arguments, task_setting(run, file, task, {}));
  }

  void follow_steps(const Node& steps) const {
    for (const auto& line : steps.texts()) follow_line(line);
    for (const Node& step : steps.items) {
      if (step.key.empty() && step.text.empty()) follow(step, "");
    }
  }
};

}  // namespace

void handle_python_task(Run& run) {
  const std::vector<Word> words = run.arguments.tail;
  if (words.empty()) return;
  const bool is_poe = run.program == "poe";
  const auto file =
      load_nearest(run, run.program == "pixi" ? Strings{"pixi.toml", "pyproject.toml"} : Strings{"pyproject.toml"});
  const Node none;
  const Node& root = file ? file->root : none;
  const Node& owner = root["tasks"].present() ? root : root["tool"][run.program];
  const Node& tasks = owner[run.program == "pdm" ? "scripts" : "tasks"];
  const bool is_task = file && tasks[words[0].text].present();
  // PDM and Pixi take any other name for a program.
  if (!is_task && !is_poe) return;
  run.arguments.tail.clear();
  if (!is_task) return follow_unseen_task(run, words[0].text);
  PythonTasks{run, *file, tasks}.follow_line(words[0].text + quoted_words(Words(words).subspan(1)));
}

void handle_lefthook(Run& run) {
  if (run.arguments.operands.empty() || run.variable("LEFTHOOK").value_or(Value()).text == "0") return;
  const std::string name = run.arguments.operands[0].text;
  const auto file = load_nearest(run, {"lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml",
                                       "lefthook.toml", ".config/lefthook.yml"});
  if (!file || file->root.empty()) return run.add_unseen_code("the commands in lefthook.yml");
  const Node& hook = file->root[name];
  if (!file->root["extends"].empty() || !file->root["remotes"].empty() || !hook["scripts"].empty() ||
      run.nearest("*lefthook-local.*")) {
    run.add_unseen_code("what lefthook takes from other files");
  }
  run.inquiry.follow_once("lefthook run " + name, file->folder, [&] {
    for (const char* list : {"commands", "jobs"}) {
      for (const Node& job : hook[list].items) follow_hook_job(run, *file, job);
    }
  });
}

// Only a local hook names its command. The others lie in their own repositories, and count as project code.
void handle_pre_commit(Run& run) {
  const Word* named = run.arguments.value("--config");
  const auto file = load_nearest(run, {named != nullptr ? named->text : ".pre-commit-config.yaml"});
  if (!file) return;
  const Word* stage = run.arguments.value("--hook-stage");
  const std::string skipped = "," + run.variable("SKIP").value_or(Value()).text + ",";
  const Words only = run.arguments.has("--files") ? Words() : Words(run.arguments.operands);
  Setting setting = run.child_setting(Source::project_file);
  setting.cwd = {file->folder};
  run.inquiry.follow_once("pre-commit run", file->folder, [&] {
    for (const Node& repository : file->root["repos"].items) {
      for (const Node& hook : repository["hooks"].items) {
        const std::string& id = hook["id"].text;
        if (!text::is_one_of(hook["language"].text, {"system", "script", "unsupported", "unsupported_script"}) ||
            text::contains(skipped, "," + id + ",") || (!only.empty() && only[0].text != id) ||
            !runs_at_stage(file->root, hook, stage != nullptr ? stage->text : "pre-commit"))
          continue;
        std::string command = hook["entry"].text;
        if (hook["language"].text.ends_with("script") && !command.starts_with('/')) command.insert(0, "./");
        run.inquiry.follow_text(command + " " + text::shell_join(hook["args"].texts()), setting);
      }
    }
  });
}

void handle_taskfile(Run& run) {
  if (run.dry_run) return;
  const Words operands = run.arguments.operands;
  const std::size_t own = run.arguments.separator.value_or(operands.size());
  Environment variables{{"CLI_ARGS", quoted_words(operands.subspan(own))}};
  Strings names;
  for (const Word& operand : operands.first(own)) {
    const auto [name, value] = cut(operand.text, '=');
    if (is_assignment(operand.text)) {
      variables[std::string(name)] = value;
    } else {
      names.push_back(operand.text);
    }
  }
  const Word* named = run.arguments.value("--taskfile");
  const auto file = load_nearest(run, named != nullptr ? Strings{named->text}
                                                       : Strings{"Taskfile.yml", "Taskfile.yaml", "taskfile.yml",
                                                                 "taskfile.yaml", "Taskfile.dist.yml"});
  if (file && !file->root["dotenv"].empty()) run.use("@dotenv");
  for (const auto& name : names.empty() ? Strings{"default"} : names) {
    if (file) {
      follow_task(run, *file, name, variables);
    } else {
      follow_unseen_task(run, name);
    }
  }
}

void handle_mise(Run& run) {
  Words words = run.arguments.operands;
  if (run.arguments.subcommand() == "exec" || run.arguments.subcommand() == "x") {
    return run.inquiry.follow_command(words.subspan(run.arguments.separator.value_or(words.size())), run.setting);
  }
  if (run.dry_run) return;
  MiseTasks tasks(run);
  while (!words.empty()) {
    // ":::" separates tasks, and "--" a task from its arguments.
    const auto end = static_cast<std::size_t>(std::find(words.begin() + 1, words.end(), Word{":::"}) - words.begin());
    const std::size_t first_argument = end > 1 && words[1].text == "--" ? 2 : 1;
    tasks.follow(words[0].text, words.subspan(first_argument, end - first_argument));
    words = words.subspan(std::min(end + 1, words.size()));
  }
}

}  // namespace sandcast::infer
