#include "infer/handlers.hpp"

#include <array>

namespace sandcast::infer {
namespace {

struct NamedHandler {
  std::string_view name;
  Handler handler;
};

constexpr std::array<NamedHandler, 37> handlers{{
    {"none", nullptr},
    {"awk", handle_awk},
    {"copy", handle_copy},
    {"curl", handle_curl},
    {"dd", handle_dd},
    {"find", handle_find},
    {"git", handle_git},
    {"javascript", handle_javascript},
    {"javascript-tests", handle_javascript_tests},
    {"jq", handle_jq},
    {"just", handle_just},
    {"lefthook", handle_lefthook},
    {"link", handle_link},
    {"make", handle_make},
    {"maven", handle_maven},
    {"mise", handle_mise},
    {"mkdir", handle_mkdir},
    {"package-exec", handle_package_exec},
    {"package-install", handle_package_install},
    {"package-script", handle_package_script},
    {"package-scripts", handle_package_scripts},
    {"pre-commit", handle_pre_commit},
    {"python", handle_python},
    {"python-task", handle_python_task},
    {"python-tests", handle_python_tests},
    {"remote-copy", handle_remote_copy},
    {"search", handle_search},
    {"sed", handle_sed},
    {"shell", handle_shell},
    {"sqlite", handle_sqlite},
    {"ssh", handle_ssh},
    {"tar", handle_tar},
    {"taskfile", handle_taskfile},
    {"tee", handle_tee},
    {"wget", handle_wget},
    {"workspace-tasks", handle_workspace_tasks},
    {"xargs", handle_xargs},
}};

}  // namespace

Handler handler_named(std::string_view name) {
  for (const NamedHandler& each : handlers) {
    if (each.name == name) return each.handler;
  }
  return nullptr;
}

Strings handler_names() {
  Strings names;
  for (const NamedHandler& each : handlers) names.emplace_back(each.name);
  return names;
}

}  // namespace sandcast::infer
