add_compile_options(${TIDEMARK_LIGHT_OPTIMIZATION})

tidemark_headers(window_headers HEADERS QtWidgets LINKS Qt6::Widgets)
tidemark_layer(ui FOLDERS ui USES interop HEADERS window_headers LINKS Qt6::Concurrent Qt6::Svg)
target_link_libraries(tidemark_ui PUBLIC Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(tidemark_ui PROPERTIES AUTOMOC ON)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB embedded CONFIGURE_DEPENDS ${resources}/icons/* ${resources}/examples/* ${resources}/*.qss
     ${resources}/gallery.json)
qt_add_resources(tidemark_ui resources PREFIX / BASE ${resources} FILES ${embedded})
