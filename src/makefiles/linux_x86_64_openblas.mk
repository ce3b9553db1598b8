# Any x86-64. The hottest loops also have a copy for AVX and FMA, which is chosen
# as a program starts; CXXFLAGS=-march=native builds everything for one machine.
PLATFORM_FLAGS = -march=x86-64 -mtune=generic
