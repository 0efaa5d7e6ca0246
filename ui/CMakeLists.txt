tidemark_layer(ui FOLDER ui USES runtime handover LINKS Qt6::Concurrent Qt6::Svg)
target_link_libraries(tidemark_ui PUBLIC Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(tidemark_ui PROPERTIES AUTOMOC ON)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB embedded CONFIGURE_DEPENDS ${resources}/icons/* ${resources}/examples/* ${resources}/*.qss
     ${resources}/gallery.json)
qt_add_resources(tidemark_ui resources PREFIX / BASE ${resources} FILES ${embedded})
