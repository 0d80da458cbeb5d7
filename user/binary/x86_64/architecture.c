#include "binary/architecture.h"

const char native_architecture[] = "x86_64";
