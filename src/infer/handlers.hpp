// Code for the few things that knowledge files cannot say. An entry names its handler, which runs after the words are
// parsed and before the entry's needs and roles are applied, and may take words out of the arguments.
#pragma once

#include <string_view>

#include "infer/entry.hpp"

namespace sandcast::infer {

// Null for "none".
Handler handler_named(std::string_view name);
Strings handler_names();

// file_tools.cpp
void handle_copy(Run& run);
void handle_link(Run& run);
void handle_mkdir(Run& run);
void handle_tee(Run& run);
void handle_dd(Run& run);
void handle_tar(Run& run);
void handle_sed(Run& run);
void handle_awk(Run& run);
void handle_jq(Run& run);
void handle_search(Run& run);
void handle_find(Run& run);
void handle_xargs(Run& run);

// network_tools.cpp
void handle_curl(Run& run);
void handle_wget(Run& run);
void handle_ssh(Run& run);
void handle_remote_copy(Run& run);

// scripts.cpp
void handle_shell(Run& run);
void handle_python(Run& run);
void handle_javascript(Run& run);

// test_files.cpp
void handle_python_tests(Run& run);
void handle_javascript_tests(Run& run);

// sqlite.cpp
void handle_sqlite(Run& run);

// git.cpp
void handle_git(Run& run);

// packages.cpp
void handle_package_script(Run& run);
void handle_package_scripts(Run& run);
void handle_workspace_tasks(Run& run);
void handle_package_install(Run& run);
void handle_package_exec(Run& run);
void handle_maven(Run& run);

// make.cpp, just.cpp, tasks.cpp
void handle_make(Run& run);
void handle_just(Run& run);
void handle_taskfile(Run& run);
void handle_mise(Run& run);
void handle_lefthook(Run& run);
void handle_pre_commit(Run& run);
void handle_python_task(Run& run);

}  // namespace sandcast::infer
