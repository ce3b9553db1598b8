# Provides the compiler, OpenBLAS, OpenFst and libsndfile.
#
#   make            from the system's packages. OpenBLAS/install then points to
#                   the system's OpenBLAS, unless one was built there.
#   make openblas   from source into OpenBLAS/install, without root
#   make openfst    from source into openfst, without root
#
# HOST=TRIPLET cross-compiles; OPENBLAS_ARCHIVE, LAPACK_ARCHIVE and
# OPENFST_ARCHIVE name local sources; OPTIONS go to the script in extras/.

option = $(if $(2),'--$(1)=$(2)')

.PHONY: all openblas openfst distclean
all:
	@./install_packages.sh build
	@./link_system_openblas.sh

openblas:
	@extras/install_openblas.sh $(call option,host,$(HOST)) $(call option,archive,$(OPENBLAS_ARCHIVE)) \
	  $(call option,lapack,$(LAPACK_ARCHIVE)) $(OPTIONS)

openfst:
	@extras/install_openfst.sh $(call option,host,$(HOST)) $(call option,archive,$(OPENFST_ARCHIVE)) $(OPTIONS)

distclean:
	rm -rf OpenBLAS openfst openfst-*/
