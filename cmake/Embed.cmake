# Script: writes OUTPUT, a source file that holds every file of FOLDER as a raw string.

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(rows "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.hpp\"

const std::vector<sandcast::embedded::File>& sandcast::embedded::${NAME}_files() {
  static const std::vector<File> files = {
${rows}  };
  return files;
}
")
