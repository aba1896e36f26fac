# Script: packs what the folder BUILD holds as an npm tarball in the folder OUTPUT.

set(stage ${OUTPUT}/npm-stage)
file(REMOVE_RECURSE ${stage})
foreach(component program notices libraries npm)
  execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${stage} --component ${component} --strip
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endforeach()
execute_process(COMMAND npm pack --silent --offline --pack-destination ${OUTPUT}
                WORKING_DIRECTORY ${stage} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${stage})
