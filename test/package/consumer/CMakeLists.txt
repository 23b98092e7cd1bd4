# A user's project. It takes libuma from UMA_GIT if that is set, and else from an installation.
cmake_minimum_required(VERSION 4.4)
project(consumer C CXX)

if(UMA_GIT)
	include(FetchContent)
	FetchContent_Declare(uma GIT_REPOSITORY ${UMA_GIT} GIT_TAG ${UMA_COMMIT})
	FetchContent_MakeAvailable(uma)
else()
	find_package(uma 0.1 REQUIRED)
endif()

set(CMAKE_CXX_STANDARD 17)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
add_executable(zones zones.c)
add_executable(unaware unaware.cc)
target_link_libraries(zones PRIVATE uma::uma)
target_link_libraries(unaware PRIVATE uma::malloc)
