# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
include(CMakePackageConfigHelpers)

add_custom_target(product DEPENDS ibpma ibpma_shared bandwidth traffic)

# The archive takes the component "common".
set(data ${CMAKE_INSTALL_DATADIR})
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ibpma)

install(TARGETS ibpma ibpma_shared ibpma_internal)
install(DIRECTORY ../include/ibpma TYPE INCLUDE)
install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME ibpma
    COMPONENT common)
install(FILES monitoring/alerts.yml monitoring/dashboard.json DESTINATION ${data}/ibpma COMPONENT common)
file(GLOB pages CONFIGURE_DEPENDS ${IBPMA_ROOT}/Documentation/*)
install(FILES ${IBPMA_ROOT}/README.md ${pages} DESTINATION ${data}/doc/ibpma COMPONENT common)

add_custom_target(manual)
foreach(page ibpma.1 libibpma.3 ibpma-rebuild.8)
    add_custom_command(OUTPUT ${page} DEPENDS ${IBPMA_ROOT}/Documentation/${page}.rst
        COMMAND rst2man --strict ${IBPMA_ROOT}/Documentation/${page}.rst ${page}
        COMMENT "Making ${page} with rst2man (python3-docutils)")
    target_sources(manual PRIVATE ${page})
    string(REGEX REPLACE ".*\\." "" section ${page})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section}
        COMPONENT common)
endforeach()

configure_package_config_file(ibpma-config.cmake.in ibpma-config.cmake INSTALL_DESTINATION ${cmake_folder}
    PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(ibpma-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibpma-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ibpma-config-version.cmake
    DESTINATION ${cmake_folder})

# These name the prefix, which is known only when installing.
configure_file(fill-prefix.cmake.in fill-prefix.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/fill-prefix.cmake COMPONENT common)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibpma.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ibpma-exporter.service ${CMAKE_CURRENT_BINARY_DIR}/ibpma-fabric-exporter.service
    DESTINATION lib/systemd/system COMPONENT common)

if(EXISTS ${IBPMA_LIBRARIES}/ready)
    add_subdirectory(dist EXCLUDE_FROM_ALL)
endif()
