# POWER8 and later, with VSX vectors. The last flag silences notes on calling
# conventions that changed in compilers older than any that can build this.
PLATFORM_FLAGS = -mcpu=power8 -mtune=power8 -mvsx -Wno-psabi
