find_package(ONNX REQUIRED)

tidemark_layer(interop FOLDERS engine/interop USES runs hub LINKS onnx)

# The engine has no Qt, and so no resource system: its Python files are compiled in as text.
file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/export/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(script_entries "")
foreach(script IN LISTS scripts)
    cmake_path(GET script FILENAME name)
    file(READ ${script} text)
    string(REGEX REPLACE "^# mypy:[^\n]*\n" "" text "${text}")
    string(APPEND script_entries "{\"${name}\", R\"python(${text})python\"},\n")
endforeach()
configure_file(scripts.cpp.in scripts.cpp @ONLY)
target_sources(tidemark_interop PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/scripts.cpp)
