# Compares the shell layer with other implementations.

add_executable(shell_dump shell_dump.cpp)
target_link_libraries(shell_dump PRIVATE sandcast_shell json)

add_test(NAME oracle.shell COMMAND Python3::Interpreter -B -m unittest -v test_shell
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(oracle.shell PROPERTIES LABELS e2e TIMEOUT 600 ENVIRONMENT SANDCAST_BUILD=${PROJECT_BINARY_DIR})
