# Runs at install time: copies other people's libraries into a package, never without their licence notices.

cmake_policy(VERSION 3.22)

# The licence files of whichever package installed `file`, and that package's name.
function(find_notices file name_variable files_variable)
  file(REAL_PATH ${file} real)
  set(found "")
  # With /usr merged, dpkg may know the file by either spelling.
  string(REGEX REPLACE "^/usr/lib" "/lib" unmerged ${real})
  execute_process(COMMAND dpkg-query --search ${real} ${unmerged} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:, ]+)")
    set(name ${CMAKE_MATCH_1})
    file(GLOB found /usr/share/doc/${name}/copyright)
    if(found)
      # Debian's notices refer to shared licence texts, which have to travel with them.
      file(READ ${found} notice)
      string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" texts "${notice}")
      if(texts)
        file(GLOB texts ${texts})
        list(APPEND found ${texts})
      endif()
    endif()
  elseif(real MATCHES "^(.*/Cellar/([^/]+)/[^/]+)/")
    set(name ${CMAKE_MATCH_2})
    set(keg ${CMAKE_MATCH_1})
    file(GLOB found LIST_DIRECTORIES false ${keg}/LICENSE* ${keg}/License* ${keg}/COPYING*)
  endif()
  if(NOT found)
    message(FATAL_ERROR "Found no licence notice for ${real}. Packages need libraries that dpkg or Homebrew "
                        "installed; `cmake --install` works with any.")
  endif()
  set(${name_variable} ${name} PARENT_SCOPE)
  set(${files_variable} ${found} PARENT_SCOPE)
endfunction()

# Copies what `file` leads to, since npm leaves symlinks out of a tarball.
function(install_content file folder)
  file(REAL_PATH ${file} real)
  get_filename_component(name ${file} NAME)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/${folder} RENAME ${name}
       PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ TYPE FILE)
endfunction()

# install_notices(FOLDER file...)
function(install_notices folder)
  foreach(file IN LISTS ARGN)
    find_notices(${file} name notices)
    foreach(notice IN LISTS notices)
      install_content(${notice} ${folder}/${name})
    endforeach()
  endforeach()
endfunction()

# A Mach-O file names each library by its full path, and changing one voids the file's signature.
function(point_to_carried file)
  execute_process(COMMAND otool -L ${file} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\t[^ ]+\\.dylib" libraries "${listing}")
  list(TRANSFORM libraries STRIP)
  list(FILTER libraries EXCLUDE REGEX "^/usr/lib/")
  foreach(library IN LISTS libraries)
    get_filename_component(name ${library} NAME)
    execute_process(COMMAND install_name_tool -change ${library} @executable_path/../lib/sandcast/${name} ${file}
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  execute_process(COMMAND codesign --force --sign - ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Everything that `built` loads but the system's C and C++ runtime. `installed` is its place below the prefix.
function(install_libraries built installed notices)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${built} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^/usr/lib/" "^/System/")
  foreach(library IN LISTS libraries)
    install_content(${library} lib/sandcast)
  endforeach()
  install_notices(${notices} ${libraries})
  if(CMAKE_HOST_APPLE)
    file(GLOB carried $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/sandcast/*)
    foreach(file IN LISTS carried ITEMS $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${installed})
      point_to_carried(${file})
    endforeach()
  endif()
endfunction()
