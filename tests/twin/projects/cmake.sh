#!/bin/bash
# A C++ program whose library is a submodule.
set -eu
git init -q ~/remotes/mathlib
(
  cd ~/remotes/mathlib
  echo 'inline int twice(int n) { return 2 * n; }' >mathlib.h
  git add -A
  git commit -qm Start
)
git submodule add -q ~/remotes/mathlib extern/mathlib
mkdir src
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(calc CXX)
add_executable(calc src/main.cpp)
target_include_directories(calc PRIVATE extern/mathlib)
enable_testing()
add_test(NAME runs COMMAND calc)
install(TARGETS calc)
install(FILES extern/mathlib/mathlib.h DESTINATION include)
install(FILES README.md DESTINATION share/doc/calc)
END
cat >src/main.cpp <<'END'
#include <cstdio>
#include "mathlib.h"
int main() { std::printf("%d\n", twice(21)); }
END
printf 'build*/\n*.tgz\n*.log\n' >.gitignore
git add -A
git commit -qm Start
