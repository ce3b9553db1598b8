# The top-level commands. The build itself is in src/Makefile; CONFIG and BUILD
# pass through to it, so relative values start from src/.

CONFIG ?= kaldi.mk
BUILD ?= ../build
PREFIX ?= /usr/local

from_src = $(if $(filter /%,$(1)),$(1),src/$(1))
config_file := $(call from_src,$(CONFIG))
build_dir := $(call from_src,$(BUILD))

# Uses every core unless the caller chose a number of jobs.
jobs = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
src_flags = --no-print-directory -C src $(jobs) CONFIG=$(CONFIG) BUILD=$(BUILD)

.PHONY: all install dist deb wheel test demo clean distclean

all: $(config_file)
	@$(MAKE) $(src_flags) all

$(config_file):
	@$(MAKE) --no-print-directory -C tools
	src/configure --output=$@

install: all
	@$(MAKE) $(src_flags) install PREFIX="$(if $(filter /% ~%,$(PREFIX)),,$(CURDIR)/)$(PREFIX)"

# Packages go to BUILD/packages. `dist` makes two: the source, and the built tree.
packages := $(build_dir)/packages
machine = $$($$(sed -n 's/^CXX = //p' $(config_file)) -dumpmachine)

dist deb: all
	@$(if $(filter deb,$@),tools/install_packages.sh deb,tools/make_package.sh source $(packages))
	@rm -rf $(packages)/$@
	@$(MAKE) $(src_flags) install PREFIX=/opt/cortado DESTDIR=$(BUILD)/packages/$@ >/dev/null
	@tools/make_package.sh $(@:dist=tar) $(packages) $(packages)/$@ $(machine)
	@rm -r $(packages)/$@

wheel: $(config_file)
	@$(MAKE) $(src_flags) $(BUILD)/lib/libcortado.so cortado-transcribe
	@tools/make_wheel.sh $(packages) $(build_dir) $(config_file)

# ONLY is a regular expression for the names of the tests to run.
test: all
	@tools/install_packages.sh recipes tests
	@$(MAKE) $(src_flags) unit-tests
	@CORTADO_CONFIG="$$(realpath $(config_file))" \
	  python3 tests/run.py --build $(build_dir) '$(value ONLY)'

# OPTIONS go to the recipe.
demo: all
	@tools/install_packages.sh recipes prompts
	@CORTADO_BIN="$$(cd $(build_dir)/bin && pwd)" \
	  egs/prompts/s5/run.sh --dir $(build_dir)/demo $(OPTIONS)

clean distclean:
	@$(MAKE) $(src_flags) $@
