// An earlier path of this header.

#pragma once

#include "online2/recognizer-models.h"
