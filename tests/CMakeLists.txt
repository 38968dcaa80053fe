include_directories(${CMAKE_CURRENT_SOURCE_DIR})
fathom_add_programs(PREFIX test_)
include(install/cases.cmake)
