# tidemark_layer(<name> FOLDERS <folder>... [FLAT] [USES <layer>...] [LINKS <library>...]
#                [HEADERS <precompiled headers> | NO_HEADERS])
#
# Makes the static library tidemark_<name> from the sources below some folders (with FLAT, from those
# directly in them). Configuring fails if one of them includes a header of a layer that it does not
# use, directly or through another layer.
function(tidemark_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "FLAT;NO_HEADERS" HEADERS "FOLDERS;USES;LINKS")
    set(glob GLOB_RECURSE)
    if(arg_FLAT)
        set(glob GLOB)
    endif()
    set(sources "")
    foreach(folder IN LISTS arg_FOLDERS)
        file(${glob} found CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
             ${PROJECT_SOURCE_DIR}/${folder}/*.cpp ${PROJECT_SOURCE_DIR}/${folder}/*.h)
        list(APPEND sources ${found})
    endforeach()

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
    # Headers and their templates take most of a file's time, so a layer's files compile in batches.
    set_target_properties(tidemark_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
    if(arg_HEADERS)
        target_precompile_headers(tidemark_${name} REUSE_FROM ${arg_HEADERS})
    elseif(NOT arg_NO_HEADERS)
        target_precompile_headers(tidemark_${name} REUSE_FROM engine_headers)
    endif()
    target_include_directories(tidemark_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(tidemark_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()
