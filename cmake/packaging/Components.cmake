# Read by CPack once for each generator. The .deb depends on the system's libraries; the tarball carries its own.

set(components program notices)
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  list(APPEND components libraries)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(component IN LISTS components)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_SANDCAST_BUILD} sandcast ${component} /)
endforeach()
