# make install. The installed tree finds its parts by relative paths, so it can
# be moved.

# Through the environment, so that any character may be in them.
install: export install_root = $(DESTDIR)$(PREFIX)
install: export bundled = $(BUNDLED_ROOTS)
install: export cxx_cflags = $(if $(NVCC),-DHAVE_CUDA=1) $(CPPFLAGS) -pthread
install: export cxx_libs = -l:$(notdir $(gpu_library)) $(LDFLAGS) $(CUDA_LDLIBS) $(LDLIBS) -lstdc++ -lm -pthread
install: all
	@../tools/install_tree.sh $(programs) $(launcher) $(shared_library) $(vosk_library) $(preload_library) \
	  $(sort $(cpu_library) $(gpu_library))
