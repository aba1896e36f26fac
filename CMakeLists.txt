cmake_minimum_required(VERSION 3.22)
project(sandcast VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Cast a sandbox policy from your coding agent's history")

option(SANDCAST_TESTS "Build the tests" ON)
option(SANDCAST_WERROR "Treat warnings as errors" OFF)
option(SANDCAST_FUZZ "Build tests/fuzz with libFuzzer, ASan and UBSan; needs clang" OFF)
option(SANDCAST_UNITY "Compile files in batches; turn off for quick rebuilds while editing" ON)
set(SANDCAST_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Dependencies)
include(TreeSitter)
include(Modules)

# One library per folder of src/, linked in the direction that docs/architecture.md allows.
sandcast_module(base LINKS fmt::fmt Threads::Threads)
sandcast_module(model LINKS sandcast_base)
sandcast_module(history LINKS sandcast_model PRIVATE simdjson::simdjson PkgConfig::zstd)
sandcast_module(shell LINKS sandcast_model PRIVATE tree_sitter_bash)
sandcast_module(infer LINKS sandcast_shell PRIVATE toml json PkgConfig::yaml EMBED knowledge)
sandcast_module(policy LINKS sandcast_model PRIVATE toml EMBED rules)
sandcast_module(targets LINKS sandcast_model PRIVATE toml json)
sandcast_module(replay LINKS sandcast_model)
sandcast_module(analysis LINKS sandcast_history sandcast_infer sandcast_policy sandcast_targets sandcast_replay)
sandcast_module(apply LINKS sandcast_policy sandcast_targets PRIVATE json)
sandcast_module(sandbox LINKS sandcast_model PRIVATE asio seccomp)
sandcast_module(verify LINKS sandcast_analysis sandcast_sandbox)
sandcast_module(audit LINKS sandcast_analysis PRIVATE PkgConfig::yaml)
sandcast_module(report LINKS sandcast_apply sandcast_verify sandcast_audit PRIVATE json EMBED src/report/page)
sandcast_module(cli LINKS sandcast_report PRIVATE CLI11::CLI11)

if(CMAKE_BUILD_TYPE STREQUAL Release)
  # Nothing in these runs for each call of a history, and -O1 builds them in two thirds of the time.
  foreach(module apply verify audit cli)
    target_compile_options(sandcast_${module} PRIVATE -O1)
  endforeach()
endif()
target_compile_definitions(sandcast_cli PRIVATE SANDCAST_VERSION="${PROJECT_VERSION}")

add_executable(sandcast src/main.cpp)
target_link_libraries(sandcast PRIVATE sandcast_cli)
include(Packaging)

if(SANDCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
