# tidemark_layer(<name> FOLDER <folder> [FLAT] [USES <layer>...] [LINKS <library>...])
#
# Makes the static library tidemark_<name> from the sources below a folder (with FLAT, from those
# directly in it). Configuring fails if one of them includes a header of a layer that it does not
# use, directly or through another layer.
function(tidemark_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg FLAT FOLDER "USES;LINKS")
    set(glob GLOB_RECURSE)
    if(arg_FLAT)
        set(glob GLOB)
    endif()
    file(${glob} sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
         ${PROJECT_SOURCE_DIR}/${arg_FOLDER}/*.cpp ${PROJECT_SOURCE_DIR}/${arg_FOLDER}/*.h)

    list(TRANSFORM arg_USES PREPEND tidemark_)
    set(visible ${sources})
    foreach(layer IN LISTS arg_USES)
        get_target_property(inherited ${layer} TIDEMARK_VISIBLE_FILES)
        list(APPEND visible ${inherited})
    endforeach()
    list(REMOVE_DUPLICATES visible)

    foreach(source IN LISTS sources)
        file(STRINGS ${PROJECT_SOURCE_DIR}/${source} includes REGEX "^#include \".*\\.h\"")
        list(TRANSFORM includes REPLACE "^#include \"(.*)\".*" "\\1")
        foreach(header IN LISTS includes)
            if(NOT header IN_LIST visible)
                message(SEND_ERROR "${source} includes ${header}, from outside the layers it uses")
            endif()
        endforeach()
    endforeach()

    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
    add_library(tidemark_${name} STATIC ${sources})
    set_target_properties(tidemark_${name} PROPERTIES TIDEMARK_VISIBLE_FILES "${visible}")
    # Headers take most of a file's time, so up to twelve files of a folder compile as one unit.
    set_target_properties(tidemark_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(GET folder FILENAME folder)
        math(EXPR unit "0${files_in_${folder}} / 12")
        math(EXPR files_in_${folder} "0${files_in_${folder}} + 1")
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
    endforeach()
    target_include_directories(tidemark_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(tidemark_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()
