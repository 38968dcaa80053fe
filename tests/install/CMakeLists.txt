# A user's project: it finds an installed Fathom or, given FATHOM_URL, fetches one with git.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES C CXX)

if(FATHOM_URL)
  include(FetchContent)
  FetchContent_Declare(Fathom GIT_REPOSITORY ${FATHOM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Fathom)
else()
  find_package(Fathom 0.1 REQUIRED)
endif()

add_executable(consumer consumer.c consumer.kokkos.cxx)
target_link_libraries(consumer PRIVATE Fathom::fathom Fathom::kokkos)
