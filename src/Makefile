# One non-recursive graph for the libraries, programs and unit tests.
#
# Files are found by name, so adding one needs no change here:
#   DIR/NAME.cc       library code
#   DIR/NAME.cu       library code with kernels; compiled as C++ for
#                     libcortado.a and by nvcc for libcortado-cuda.a
#   DIR/NAME-test.cc  unit tests, linked into $(BUILD)/test/DIR-test
#   *bin/NAME.cc      the program $(BUILD)/bin/NAME. It links CUDA only if it
#                     includes device/gpu-program.h.
# capi/ also becomes libcortado.so, and ../patches libcortado-preload.so. Two
# folders stay out of the libraries: vosk/ is libvosk.so, and server/ belongs to
# cortado-server, which is built where configure has found Boost.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules

CONFIG ?= kaldi.mk
BUILD ?= ../build
PREFIX ?= /usr/local

ifneq ($(filter-out clean distclean,$(or $(MAKECMDGOALS),all)),)
include $(CONFIG)
include $(PLATFORM)
endif

$(CONFIG):
	$(MAKE) --no-print-directory -C ../tools
	./configure --output=$@

vpath patches/% ..
vpath extras/% ..
vpath tests/% ..

sources := $(filter-out $(if $(HAVE_BOOST),,server/% serverbin/%),$(wildcard */*.cc))
program_sources := $(filter $(wildcard *bin/*.cc),$(sources))
test_sources := $(filter %-test.cc,$(sources))
server_sources := $(filter-out $(test_sources),$(filter server/%,$(sources)))
vosk_sources := $(filter-out $(test_sources),$(filter vosk/%,$(sources)))
test_support_sources := $(filter-out $(test_sources),$(wildcard testing/*.cc))
library_sources := $(filter-out $(program_sources) $(test_sources) \
  $(test_support_sources) $(server_sources) $(vosk_sources),$(sources))
kernel_sources := $(wildcard */*.cu)
gpu_program_sources := \
  $(shell grep -l '"device/gpu-program.h"' /dev/null $(program_sources))
patch_sources := $(patsubst ../%,%,$(wildcard ../patches/*.cc))
test_directories := $(patsubst %/,%,$(sort $(dir $(test_sources))))

# UNITY=yes compiles each library folder as one file, which halves the time of a
# build that is used once. The sources for -O3 stay apart, and so do those
# that need util/program.cc, which no shared library may hold.
hot_sources := $(kernel_sources) $(filter gmm/%,$(library_sources))
program_support := $(wildcard */*program*.cc) cudamatrix/gpu-startup.cc nnet3train/example-job.cc
united := $(if $(UNITY),$(filter-out $(hot_sources) $(program_support),$(library_sources)) $(server_sources))
units_of = $(filter-out $(united),$(1)) $(addsuffix united,$(sort $(dir $(filter $(united),$(1)))))
objects_of = $(patsubst %,$(BUILD)/obj/%.o,$(call units_of,$(1)))
program_of = $(BUILD)/bin/$(basename $(notdir $(1)))

programs := $(foreach source,$(program_sources),$(call program_of,$(source)))
unit_tests := $(test_directories:%=$(BUILD)/test/%-test)
source_list := $(BUILD)/lib/sources.txt
cpu_library := $(BUILD)/lib/libcortado.a
cuda_objects := $(kernel_sources:%=$(BUILD)/obj/%.cuda.o)
gpu_library := $(if $(NVCC),$(BUILD)/lib/libcortado-cuda.a,$(cpu_library))
shared_library := $(BUILD)/lib/libcortado.so
vosk_library := $(BUILD)/lib/cortado-vosk/libvosk.so
preload_library := $(BUILD)/lib/libcortado-preload.so
launcher := $(BUILD)/bin/with-cortado
precompiled := $(BUILD)/obj/standard-headers.h.gch
fuzzers := $(addprefix $(BUILD)/fuzz/,tables matrices audio models networks egs lattices arpa configs lookahead texts)
benchmarks := $(addprefix $(BUILD)/bench/,allocator-replay live-calls $(if $(HAVE_BOOST),server-load))

# Kaldi's users write -j without a number, which would start every compiler at
# once and exhaust memory. Such jobs queue instead, in turn, for one lock a core.
cores := $(shell seq $$(nproc))
next_core = $(eval cores := $(wordlist 2,$(words $(cores)),$(cores)) $(firstword $(cores)))$(firstword $(cores))
in_turn = $(if $(filter -j,$(MAKEFLAGS)),flock $(BUILD)/obj/core$(next_core).lock)

warnings := -Wall -Wextra $(WERROR)
code_flags := $(PLATFORM_FLAGS) -pthread -fPIC -fno-math-errno -fno-trapping-math \
  -ffunction-sections -fdata-sections
cxx = $(CXX) -std=c++17 -I. $(CPPFLAGS) $(FEATURES) $(includes) $(warnings) $(code_flags) $(optimization) $(CXXFLAGS)
compile = $(in_turn) $(cxx) -include $(precompiled:.gch=) -MMD -MP -MF $(@:.o=.d)
bundled_rpath := -Wl,-rpath,'$$ORIGIN/../lib/cortado/lib'
link = $(in_turn) $(CXX) -pthread -Wl,--as-needed,--gc-sections $(if $(BUNDLED_ROOTS),$(bundled_rpath)) $(LDFLAGS) \
  -o $@ $(filter %.o,$^) $(filter %.a,$^)

# Programs and tests only wire library code together; -O1 compiles them faster.
optimization := -O2
$(call objects_of,$(program_sources) $(test_sources)): private optimization := -O1
$(call objects_of,$(hot_sources)): private optimization := -O3
$(call objects_of,$(patch_sources)): private includes := -iquote ..

.PHONY: all always unit-tests shared-library patch bench fuzzers kernels depend install clean distclean
all: $(programs) shared-library patch
unit-tests: $(unit_tests) bench fuzzers
fuzzers: $(fuzzers)
shared-library: $(shared_library) $(vosk_library)
patch: $(preload_library) $(launcher)
bench: $(benchmarks)
kernels: $(cuda_objects)

# Kaldi's instructions call this; the compiler records dependencies by itself.
depend: ;

$(precompiled): makefiles/standard-headers.h $(CONFIG) $(PLATFORM)
	@install -D -m 644 $< $(@:.gch=)
	@$(cxx) -x c++-header $(@:.gch=) -o $@

$(BUILD)/obj/%.cc.o: %.cc $(precompiled)
	@mkdir -p $(@D)
	@echo "CXX  $<"
	@$(compile) -c $< -o $@

$(BUILD)/obj/%.cu.o: %.cu $(precompiled)
	@mkdir -p $(@D)
	@echo "CXX  $<"
	@$(compile) -x c++ -c $< -o $@

# GCC takes the sources for headers, and warns of their private types.
$(BUILD)/obj/%/united.o: $(precompiled) $(source_list)
	@mkdir -p $(@D)
	@echo "CXX  $*/"
	@$(compile) -Wno-unknown-warning-option -Wno-subobject-linkage \
	  $(addprefix -include ,$(filter $*/%,$(united))) -x c++ -c /dev/null -o $@

# What NVCCFLAGS come to, in whatever form they are written: "sm_90 compute_90".
gpu_targets = $(shell $(NVCC) $(NVCCFLAGS) --dryrun -c -x cu /dev/null 2>&1 | \
  grep -o 'kind=[a-z]*,sm=[0-9a-z]*' | sed 's/kind=elf,sm=/sm_/; s/kind=ptx,sm=/compute_/' | sort -uV)
$(BUILD)/obj/device/gpu-runtime.cu.cuda.o: defines = -DKALDI_GPU_TARGETS='"$(gpu_targets)"'

$(BUILD)/obj/%.cu.cuda.o: %.cu $(CONFIG) $(PLATFORM)
	@mkdir -p $(@D)
	@echo "NVCC $<"
	@$(in_turn) $(NVCC) -std=c++17 -I. $(CPPFLAGS) $(defines) -O3 --extended-lambda \
	  --expt-relaxed-constexpr $(addprefix -Xcompiler=,$(warnings) $(code_flags)) \
	  $(NVCCFLAGS) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

$(cpu_library): $(call objects_of,$(library_sources) $(kernel_sources))
$(BUILD)/lib/libcortado-cuda.a: $(call objects_of,$(library_sources)) $(cuda_objects)
$(BUILD)/lib/%.a: $(source_list)
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

# Changes only when the list does, so that a deleted source leaves the libraries.
$(source_list): always
	@mkdir -p $(@D)
	@echo $(sort $(library_sources) $(kernel_sources) $(united)) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# $(1) is the source, $(2) the library and $(3) what that needs besides LDLIBS.
define program_rule
$(call program_of,$(1)): $(call objects_of,$(1)) $(2)
	@mkdir -p $$(@D)
	@$$(link) $(3) $$(LDLIBS)
.PHONY: $(basename $(notdir $(1)))
$(basename $(notdir $(1))): $(call program_of,$(1))
endef
$(foreach source,$(filter-out $(gpu_program_sources),$(program_sources)), \
  $(eval $(call program_rule,$(source),$(cpu_library),)))
$(foreach source,$(gpu_program_sources), \
  $(eval $(call program_rule,$(source),$(gpu_library),$$(CUDA_LDLIBS))))

define unit_test_rule
$(BUILD)/test/$(1)-test: $(gpu_library) \
    $(call objects_of,$(filter $(1)/%,$(test_sources)) $(test_support_sources))
	@mkdir -p $$(@D)
	@$$(link) $$(GTEST_LDLIBS) $$(CUDA_LDLIBS) $$(LDLIBS)
.PHONY: $(1)-test
$(1)-test: $(BUILD)/test/$(1)-test
endef
$(foreach directory,$(test_directories),$(eval $(call unit_test_rule,$(directory))))

$(shared_library): $(call objects_of,$(filter capi/%,$(library_sources))) $(gpu_library) capi/exports.map
	@$(link) -shared -Wl,-z,defs,-soname,$(@F),--version-script=capi/exports.map $(CUDA_LDLIBS) $(LDLIBS)

# It stays loaded, since bindings unload it at exit under threads that are in it.
$(vosk_library): $(call objects_of,$(vosk_sources)) $(gpu_library) vosk/exports.map
	@mkdir -p $(@D)
	@$(link) -shared -Wl,-z,defs,-z,nodelete,-soname,$(@F),--version-script=vosk/exports.map \
	  $(subst ../lib/cortado,../cortado,$(if $(BUNDLED_ROOTS),$(bundled_rpath))) $(CUDA_LDLIBS) $(LDLIBS)

$(BUILD)/bin/cortado-server $(BUILD)/test/server-test: $(call objects_of,$(server_sources))

$(call objects_of,server/page.cc): server/page.html

# It has its own libstdc++, since the Kaldi that it joins may bring another.
$(preload_library): $(call objects_of,$(patch_sources)) $(gpu_library) ../patches/exports.map
	@$(link) -shared -static-libstdc++ -Wl,-z,defs,--version-script=../patches/exports.map $(CUDA_LDLIBS) -ldl

$(launcher): ../patches/with-cortado
	@install -D $< $@

$(BUILD)/bench/allocator-replay: $(BUILD)/obj/extras/bench/allocator-replay.cu$(if $(NVCC),.cuda).o
$(BUILD)/bench/live-calls: $(call objects_of,extras/bench/live-calls.cc)
$(BUILD)/bench/server-load: $(call objects_of,extras/bench/server-load.cc)
# It is slow to compile, so it is built only by its own name.
.PHONY: fst-algorithms
fst-algorithms: $(BUILD)/bench/fst-algorithms
$(BUILD)/bench/fst-algorithms: $(call objects_of,extras/bench/fst-algorithms.cc)
$(benchmarks) $(BUILD)/bench/fst-algorithms: $(gpu_library)
	@mkdir -p $(@D)
	@$(link) $(CUDA_LDLIBS) $(LDLIBS)

# Without libFuzzer they only replay files.
ifneq ($(HAVE_BOOST),)
$(call objects_of,tests/fuzz/parsers.cc): private includes := -DKALDI_HAVE_SERVER
$(BUILD)/fuzz/parsers: $(call objects_of,server/form-data.cc)
endif
$(BUILD)/fuzz/parsers: $(cpu_library) $(call objects_of,tests/fuzz/parsers.cc $(if $(LIBFUZZER),,tests/fuzz/replay.cc))
	@mkdir -p $(@D)
	@$(link) $(LIBFUZZER) $(LDLIBS)
$(fuzzers): $(BUILD)/fuzz/parsers
	@ln -sf parsers $@

include makefiles/install.mk

clean:
	rm -rf $(BUILD)

distclean: clean
	rm -f $(CONFIG)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
