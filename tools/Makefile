# Provides the compiler, OpenBLAS, OpenFst and libsndfile from system packages.

.PHONY: all
all:
	@./install_packages.sh build
