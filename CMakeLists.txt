cmake_minimum_required(VERSION 3.25)
project(Tidemark VERSION 0.1.0 LANGUAGES CXX)

option(TIDEMARK_WERROR "Treat compiler warnings as errors" OFF)
option(TIDEMARK_TESTS "Build the test suites" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Layers)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OneDNN REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Qt6 6.4 REQUIRED COMPONENTS Concurrent Widgets PrintSupport Svg)
find_package(QCustomPlotQt6 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)
# libzip's own CMake package demands its command-line tools.
pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)

add_subdirectory(engine)
add_subdirectory(engine/handover)
add_subdirectory(ui)
add_subdirectory(app)

if(TIDEMARK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
