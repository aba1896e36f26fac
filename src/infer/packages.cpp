#include "infer/packages.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "document/parse.hpp"
#include "infer/handlers.hpp"
#include "infer/network_tools.hpp"
#include "infer/scripts.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

using text::is_one_of;

// Package managers set this for whatever they start, along with node_modules/.bin on the PATH.
constexpr std::string_view started_by_manager = "npm_lifecycle_event";
constexpr std::size_t max_workspaces = 500;

struct Package {
  std::string folder;
  std::string name;
  Environment scripts;
  Environment dependencies;  // name to version or address
  Strings workspaces;        // patterns
};
using Packages = std::vector<std::shared_ptr<const Package>>;

std::shared_ptr<const Package> package_in(const Run& run, const std::string& folder) {
  return run.inquiry.remember("package " + folder, [&] {
    const Node manifest = read_if_valid(run.disk(), folder + "/package.json");
    Package package{folder, manifest["name"].text};
    for (const Node& script : manifest["scripts"].items) package.scripts[script.key] = script.text;
    for (const char* list : {"dependencies", "devDependencies", "optionalDependencies"}) {
      for (const Node& each : manifest[list].items) package.dependencies[each.key] = without_credentials(each.text);
    }
    const Node of_pnpm = read_if_valid(run.disk(), folder + "/pnpm-workspace.yaml");
    for (const Node* list : {&manifest["workspaces"], &manifest["workspaces"]["packages"], &of_pnpm["packages"]}) {
      for (const auto& pattern : list->texts()) package.workspaces.push_back(pattern);
    }
    return package;
  });
}

// The package around the working folder, then those above it.
Packages packages_around(const Run& run) {
  Packages found;
  const auto start = run.nearest("package.json");
  const std::string top = start && run.repository() ? run.repository()->root : start.value_or("");
  for (std::string folder = start.value_or("/"); folder != "/" && path::is_within(folder, top);
       folder = path::parent(folder)) {
    if (run.disk().is_file(folder + "/package.json")) found.push_back(package_in(run, folder));
  }
  return found;
}

Packages workspaces_of(const Run& run, const Package& root) {
  Packages members;
  for (const auto& pattern : root.workspaces) {
    Strings folders{root.folder};
    const std::string normal = path::normalize(pattern);
    for (const auto part : text::split(normal, '/')) {
      Strings below;
      for (const auto& folder : folders) {
        for (auto& match : matching_files(run.disk(), path::join(folder, part))) below.push_back(std::move(match));
      }
      folders = std::move(below);
      folders.resize(std::min(folders.size(), max_workspaces));
    }
    for (const auto& folder : folders) {
      if (run.disk().is_file(folder + "/package.json")) members.push_back(package_in(run, folder));
    }
  }
  return members;
}

bool is_selected(const Run& run, const Package& member, std::string_view filter) {
  while (filter.starts_with("...") || filter.starts_with('^') || filter.starts_with('{'))
    filter.remove_prefix(filter[0] == '.' ? 3 : 1);
  while (filter.ends_with("...") || filter.ends_with('^') || filter.ends_with('}'))
    filter.remove_suffix(filter.back() == '.' ? 3 : 1);
  return filter.starts_with('!') || glob::matches(filter, member.name) ||
         glob::matches(filter, last_part(member.name)) ||
         glob::covers_path(path::join(run.cwd(), filter), member.folder);
}

// The packages that the options pick. None when they cannot be seen.
Packages selected_packages(const Run& run, const std::vector<Word>& filters, bool all) {
  Packages around = packages_around(run);
  if (around.empty()) return around;
  if (filters.empty() && !all) return {run.arguments.has("--workspace-root") ? around.back() : around.front()};
  Packages members = workspaces_of(run, *around.back());
  std::erase_if(members, [&](const auto& member) {
    return !filters.empty() && std::none_of(filters.begin(), filters.end(),
                                            [&](const Word& filter) { return is_selected(run, *member, filter.text); });
  });
  return members;
}

Setting script_setting(const Run& run, const std::string& folder, Source source) {
  Setting setting = run.child_setting(source);
  setting.cwd = {folder};
  setting.environment[std::string(started_by_manager)] = {"script"};
  return setting;
}

void follow_one_script(Run& run, const Package& package, const std::string& name, Words arguments) {
  const auto script = package.scripts.find(name);
  if (script == package.scripts.end()) return;
  if (name.starts_with("build") && !path::is_within(package.folder, run.site().workspace))
    run.add(need_for(Role::folder, "what the package builds"), {package.folder, run.setting.source});

  run.inquiry.follow_once("the script " + name, package.folder, [&] {
    run.inquiry.follow_text(script->second + quoted_words(arguments),
                            script_setting(run, package.folder, Source::project_file));
  });
}

// False when none of the packages has the script.
bool follow_scripts(Run& run, const Packages& packages, const std::string& name, Words arguments) {
  if (!arguments.empty() && arguments[0].text == "--") arguments = arguments.subspan(1);
  const bool with_hooks = run.program != "node" && !run.arguments.has("--ignore-scripts");
  bool found = false;
  for (const auto& package : packages) {
    if (!package->scripts.contains(name)) continue;
    found = true;
    if (with_hooks) follow_one_script(run, *package, "pre" + name, {});
    follow_one_script(run, *package, name, arguments);
    if (with_hooks) follow_one_script(run, *package, "post" + name, {});
  }
  return found;
}

// "@scope/name@1.2" without its version.
std::string_view package_name(std::string_view specifier) {
  return specifier.substr(0, specifier.find('@', 1));
}

// The program that a package is known by: "@biomejs/biome" is biome, "@playwright/test" is playwright.
std::string program_in_package(const Run& run, std::string_view package) {
  if (!package.starts_with('@')) return std::string(package);
  const auto [scope, name] = cut(package.substr(1), '/');
  for (const std::string_view candidate : {scope, name}) {
    const Entry* entry = run.inquiry.shared().knowledge.find(candidate);
    if (entry != nullptr && !entry->subcommands.empty()) return std::string(candidate);
  }
  return "@" + text::replace_all(package.substr(1), "/", ":");
}

bool is_installed(const Run& run, std::string_view package, const std::string& program) {
  const Packages around = packages_around(run);
  return run.nearest("node_modules/.bin/" + program) ||
         std::any_of(around.begin(), around.end(), [&](const auto& each) {
           return std::any_of(each->dependencies.begin(), each->dependencies.end(), [&](const auto& dependency) {
             return dependency.first == package || program_in_package(run, dependency.first) == program ||
                    (dependency.first == "typescript" && program == "tsc");
           });
         });
}

// A dependency that does not come from the registry. False for one that does.
bool add_other_origin(Run& run, const Value& address) {
  const std::string& where = address.text;
  if (where.starts_with('.') || where.starts_with('/') ||
      is_one_of(cut(where, ':').first, {"file", "link", "workspace"}))
    return true;
  const bool is_shorthand = !where.starts_with('@') && text::contains(where, "/") && !text::contains(where, ":");
  if (where.starts_with("github:") || is_shorthand) {
    run.add(need_for(Role::url, "a dependency on GitHub"), {"https://codeload.github.com", address.source});
  } else if (text::contains(where, "ssh://") || where.starts_with("git@")) {
    add_ssh_connection(run, address, false);
  } else if (text::contains(where, "://")) {
    run.add(need_for(Role::url, "a dependency's address"), address);
  } else {
    return where.ends_with(".tgz");
  }
  return true;
}

// True if anything comes from the registry.
bool add_dependencies(Run& run, const Packages& packages, bool runs_scripts) {
  bool from_registry = false;
  const auto add = [&](std::string_view name, const Value& address) {
    from_registry = run.offline || !add_other_origin(run, address) || from_registry;
    if (runs_scripts) run.use(std::string("@install:").append(name));
  };
  for (const Word& operand : run.arguments.operands) add(package_name(operand.text), run.word(operand.text));
  for (const auto& package : packages) {
    for (const auto& [name, version] : package->dependencies) add(name, {version, Source::project_file});
  }
  return from_registry;
}

void add_lockfile_hosts(Run& run, const std::string& folder) {
  for (const auto& [name, marker] :
       {std::pair("/package-lock.json", "\"resolved\""), std::pair("/yarn.lock", "resolved \""),
        std::pair("/npm-shrinkwrap.json", "\"resolved\""), std::pair("/yarn.lock", "resolution: \""),
        std::pair("/pnpm-lock.yaml", "tarball:"), std::pair("/pnpm-lock.yaml", "repo:"),
        std::pair("/bun.lock", "\": [\"")}) {
    const Value file{folder + name, Source::project_file};
    for (Value& url : urls_in_file(run, file, marker)) {
      // npm records a GitHub dependency as SSH but fetches it over HTTPS.
      if (url.text == "ssh://github.com") continue;
      url.source = source_of_file(run, file);
      run.add(need_for(Role::url, "named in the lockfile"), url);
    }
  }
}

}  // namespace

void follow_package_script(Run& run, const Word& name, Words arguments) {
  if (!follow_scripts(run, selected_packages(run, {}, false), name.text, arguments)) follow_unseen_task(run, name.text);
}

bool follow_package_binary(Run& run) {
  if (!run.setting.environment.contains(started_by_manager) || !run.argv[0].known()) return false;
  const std::string relative = "node_modules/.bin/" + run.argv[0].text;
  const auto folder = run.nearest(relative);
  if (!folder) return false;
  std::vector<Word> words = copy_of(run.argv);
  words[0] = {path::join(*folder, relative)};
  // A link or shim leads into a package whose code is not read.
  if (run.disk().entry_kind(words[0].text) != FileKind::file || file_holds(run, words[0].text, "basedir")) return false;
  follow_script(run, words, Interpreter::itself);
  return true;
}

void handle_package_script(Run& run) {
  const Arguments& arguments = run.arguments;
  std::vector<Word> words = arguments.operands;
  std::vector<Word> filters = arguments.values("--filter");
  const std::string_view subcommand = arguments.subcommand();
  if (subcommand == "workspace" && !words.empty()) {
    filters.push_back(words[0]);
    words.erase(words.begin());
  }
  if (subcommand.starts_with("workspace") && !words.empty() && words[0].text == "run") words.erase(words.begin());
  if (is_one_of(subcommand, {"test", "t", "start", "stop", "restart"})) {
    words.insert(words.begin(), {std::string(subcommand == "t" ? "test" : subcommand)});
  }
  if (words.empty() || run.dry_run) return;
  const std::string name = words[0].text;
  const bool all = arguments.has_any({"--recursive", "--workspaces"}) || subcommand == "workspaces";
  const Packages packages = selected_packages(run, filters, all);
  if (follow_scripts(run, packages, name, Words(words).subspan(1))) return;
  if (!packages.empty() && arguments.has("--if-present")) return;
  if (run.program == "bun" && name.find_first_of("./") != std::string::npos)
    return follow_script(run, words, Interpreter::by_name);
  // All but npm fall back on a program of that name. Unseen, a name such as `test` is far more likely a script.
  const bool is_program = run.inquiry.shared().knowledge.find(name) != nullptr &&
                          !is_one_of(name, {"test", "install", "sync", "link", "watch", "type"});
  if (run.program == "npm" || (!is_program && (packages.empty() || !is_installed(run, name, name))))
    return follow_unseen_task(run, name);
  run.inquiry.follow_command(
      words, script_setting(run, packages.empty() ? run.cwd() : packages[0]->folder, run.setting.source));
}

// `run-s lint "build:*"`: each operand names scripts, and may go on with their arguments.
void handle_package_scripts(Run& run) {
  const Packages packages = selected_packages(run, {}, false);
  const Words operands = run.arguments.operands;
  for (const Word& operand : operands.first(run.arguments.separator.value_or(operands.size()))) {
    const auto parts = text::split(operand.text, ' ');
    if (parts.empty()) continue;
    std::vector<Word> arguments;
    for (std::size_t i = 1; i < parts.size(); ++i) arguments.push_back({std::string(parts[i])});
    // As in a path, "*" stops at a separator and "**" does not.
    const std::string pattern = "/" + text::replace_all(parts[0], ":", "/");
    bool found = false;
    for (const auto& package : packages) {
      for (const auto& script : package->scripts) {
        if (glob::matches_path(pattern, "/" + text::replace_all(script.first, ":", "/")))
          found = follow_scripts(run, packages, script.first, arguments);
      }
    }
    if (!found) follow_unseen_task(run, parts[0]);
  }
}

// `turbo run build test`: each operand is a script of the workspaces, and turbo.json may put others before it.
void handle_workspace_tasks(Run& run) {
  if (run.dry_run) return;
  const Packages around = packages_around(run);
  const Packages members = selected_packages(run, run.arguments.values("--filter"), true);
  const std::string root = around.empty() ? "" : around.back()->folder;
  const auto settings = run.inquiry.remember(
      "turbo " + root, [&] { return root.empty() ? Node() : read_if_valid(run.disk(), root + "/turbo.json"); });
  const Node& tasks = (*settings)[(*settings)["tasks"].present() ? "tasks" : "pipeline"];
  const Words operands = run.arguments.operands;
  Strings names;
  for (const Word& operand : operands.first(run.arguments.separator.value_or(operands.size()))) {
    text::add_once(names, operand.text);
  }
  const std::size_t asked = names.size();
  for (std::size_t i = 0; i < names.size(); ++i) {
    // "^build" is that of the packages depended on. Which those are is not worked out, so it counts as optional.
    const std::string name = names[i];
    const bool is_upstream = name.starts_with('^');
    const std::string script = name.substr(is_upstream ? 1 : name.find('#') + 1);
    const bool was_soft = std::exchange(run.setting.soft, run.setting.soft || is_upstream);
    const bool found = follow_scripts(run, is_upstream ? selected_packages(run, {}, true) : members, script, {});
    run.setting.soft = was_soft;
    if (!found && i < asked) follow_unseen_task(run, script);
    for (const auto& other : tasks[script]["dependsOn"].texts()) text::add_once(names, other);
  }
}

void handle_package_install(Run& run) {
  const Arguments& arguments = run.arguments;
  const bool is_global = arguments.has("--global") || arguments.subcommand() == "global";
  Packages packages = is_global ? Packages() : packages_around(run);
  if (!packages.empty()) {
    for (auto& member : workspaces_of(run, *packages.back())) {
      if (member->folder != packages.front()->folder) packages.push_back(std::move(member));
    }
  }
  const bool runs_scripts =
      !run.dry_run && !arguments.has_any({"--ignore-scripts", "--package-lock-only", "--lockfile-only"});
  const bool downloads = add_dependencies(run, packages, runs_scripts) || (!is_global && !run.has_checkout());
  run.use("@" + run.program + "-download", !downloads);
  if (downloads && runs_scripts) run.add_project_code();
  for (const auto& package : packages) {
    if (!run.offline) add_lockfile_hosts(run, package->folder);
    if (!runs_scripts || !arguments.operands.empty()) continue;
    for (const char* hook : {"preinstall", "install", "postinstall", "prepare"})
      follow_one_script(run, *package, hook, {});
  }
}

// A pom.xml also gives the addresses of its home page, licence and sources, which are not contacted.
void handle_maven(Run& run) {
  const auto folder = run.nearest("pom.xml");
  if (!folder || run.offline) return;
  const auto urls = run.inquiry.remember("repositories " + *folder, [&] {
    const std::string pom = run.disk().read_text(*folder + "/pom.xml").value_or("");
    std::string lists;
    for (const std::string tag : {"repositories>", "pluginRepositories>"}) {
      for (auto start = pom.find("<" + tag); start != npos; start = pom.find("<" + tag, start)) {
        const auto end = std::min(pom.find("</" + tag, start), pom.size());
        lists.append(pom, start, end - start).append("\n");
        start = end;
      }
    }
    return urls_in(lists, "");
  });
  for (const auto& url : *urls) run.add(need_for(Role::url, "a repository in pom.xml"), {url, Source::project_file});
}

void handle_package_exec(Run& run) {
  Arguments& arguments = run.arguments;
  std::vector<Word> words = std::exchange(arguments.tail, {});
  if (words.empty()) return;
  const std::string specifier = words[0].text;
  const std::string_view package = package_name(specifier);
  const bool is_path = specifier.starts_with('.') || specifier.starts_with('/');
  if (!is_path) words[0].text = program_in_package(run, package);
  const std::string_view subcommand = arguments.subcommand();
  const bool never_fetches =
      is_path || (subcommand == "exec" && run.program != "npm") || arguments.has_any({"--no-install", "--no"});
  const bool always_fetches =
      subcommand == "dlx" || run.program == "pnpx" || package.size() < specifier.size() || arguments.has("--package");
  if (!never_fetches && (always_fetches || !is_installed(run, package, words[0].text))) {
    // With no checkout, a tool run without -y or a version is most likely one of the project's own.
    const bool certain = always_fetches || run.has_checkout() || arguments.has("--yes");
    const std::string manager = run.program == "npx"    ? "npm"
                                : run.program == "bunx" ? "bun"
                                : run.program == "pnpx" ? "pnpm"
                                                        : run.program;
    run.use("@" + manager + "-fetch-and-run", !certain);
  }
  const Packages picked = selected_packages(run, arguments.values("--filter"), false);
  const bool moves = arguments.has("--filter") && !picked.empty();
  Setting setting = script_setting(run, moves ? picked[0]->folder : run.cwd(), run.setting.source);
  setting.input = run.setting.input;
  if (!words[0].text.starts_with('@')) return run.inquiry.follow_command(words, setting);
  run.add_unknown(Unknown::Kind::program, package);
}

}  // namespace sandcast::infer
