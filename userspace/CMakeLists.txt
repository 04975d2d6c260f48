# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
cmake_minimum_required(VERSION 3.20)
file(STRINGS ../kmod/dkms.conf version REGEX "^PACKAGE_VERSION=")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../kmod/dkms.conf)
project(ibpma VERSION ${version} LANGUAGES C CXX)

set(IBPMA_TESTS "" CACHE STRING "Folders of tests/ to build, such as unit;vm")
set(IBPMA_OUTPUT ${CMAKE_BINARY_DIR} CACHE PATH "Where bin/ and lib/ go")

get_filename_component(IBPMA_ROOT .. ABSOLUTE)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${IBPMA_OUTPUT}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

add_compile_options(-fstack-protector-strong $<$<CONFIG:RelWithDebInfo>:-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=2>)
add_link_options(LINKER:-z,relro,-z,now,--as-needed)

# With CMAKE_UNITY_BUILD, each folder's C++ is one translation unit. Headers are most of the cost of
# compiling and linting, so this is several times as fast; names must be unique within a folder.
function(ibpma_unite_folders target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
        get_filename_component(folder ${source} ABSOLUTE)
        get_filename_component(folder ${folder} DIRECTORY)
        get_filename_component(folder ${folder} NAME)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endforeach()
endfunction()

# ibpma_add_layer(FOLDER [SHOWS LAYER...] [USES LAYER...]) compiles a folder that sees only its own headers and
# those of the named layers, so that an include against the flow of data does not compile. Whoever uses the
# layer also sees the layers that it SHOWS. The target ibpma::FOLDER gives its headers.
function(ibpma_add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SHOWS;USES")
    list(TRANSFORM layer_SHOWS PREPEND ibpma::)
    list(TRANSFORM layer_USES PREPEND ibpma::)
    set(view ${CMAKE_BINARY_DIR}/userspace/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)
    add_library(ibpma_${name}_headers INTERFACE)
    add_library(ibpma::${name} ALIAS ibpma_${name}_headers)
    target_include_directories(ibpma_${name}_headers INTERFACE ${view})
    target_link_libraries(ibpma_${name}_headers INTERFACE ${layer_SHOWS})

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
    add_library(ibpma_${name} OBJECT ${sources})
    ibpma_unite_folders(ibpma_${name})
    target_link_libraries(ibpma_${name} PRIVATE ibpma::${name} ${layer_USES} fmt::fmt-header-only)
endfunction()

find_package(fmt 8.1 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)

add_subdirectory(lib)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(python)
add_subdirectory(packaging)

if(IBPMA_TESTS)
    add_subdirectory(../tests tests)
endif()
