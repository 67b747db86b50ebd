# Writes OUTPUT, which defines `find_asset` for the files in FOLDER. Run with `cmake -P`.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(cases "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(APPEND cases "  if (name == \"${name}\") return R\"asset(${text})asset\";\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"shell/browse/assets.hpp\"

std::optional<std::string_view> datafs::shell::find_asset(std::string_view name) {
${cases}  return std::nullopt;
}
")
