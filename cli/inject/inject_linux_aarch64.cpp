#include "cli/inject/unsupported.h"
