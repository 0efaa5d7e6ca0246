tidemark_layer(ui FOLDER ui USES runtime handover LINKS Qt6::Concurrent Qt6::Svg)
target_link_libraries(tidemark_ui PUBLIC Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(tidemark_ui PROPERTIES AUTOMOC ON)

# Qt's headers take most of a file's time, so each folder compiles as one unit.
set_target_properties(tidemark_ui PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
get_target_property(sources tidemark_ui SOURCES)
foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB embedded CONFIGURE_DEPENDS ${resources}/icons/* ${resources}/examples/* ${resources}/*.qss
     ${resources}/gallery.json)
qt_add_resources(tidemark_ui resources PREFIX / BASE ${resources} FILES ${embedded})
